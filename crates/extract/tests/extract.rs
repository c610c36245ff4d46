//! The extractors against a checker and a brute force that share nothing with them.

use ovir_extract::{DEFAULT_BUDGET, Endless, Graph, extract, extract_exactly, improve};
use proptest::prelude::*;

/// For each class, the cost and the children of each node.
type Classes = Vec<Vec<(f64, Vec<usize>)>>;

fn graph(classes: &Classes) -> Graph {
    let mut graph = Graph::default();
    for nodes in classes {
        for (cost, children) in nodes {
            graph.add_node(*cost, children.iter().copied());
        }
        graph.close_class();
    }
    graph
}

/// The cost of `choices` for `roots`, if they are whole and acyclic.
fn check(classes: &Classes, roots: &[usize], choices: &[Option<usize>]) -> Option<f64> {
    let mut first = 0;
    let chosen = classes.iter().zip(choices).map(|(nodes, choice)| {
        first += nodes.len();
        choice.map(|node| &nodes[node - (first - nodes.len())])
    });
    let chosen: Vec<_> = chosen.collect();
    let (mut is_entered, mut is_done) = (vec![false; classes.len()], vec![false; classes.len()]);
    let mut pending: Vec<_> = roots.iter().map(|&root| (root, false)).collect();
    let mut total = 0.0;
    while let Some((class, is_leaving)) = pending.pop() {
        let (cost, children) = chosen[class]?;
        if is_leaving {
            (is_done[class], total) = (true, total + cost);
        } else if !is_done[class] {
            if std::mem::replace(&mut is_entered[class], true) {
                return None;
            }
            pending.push((class, true));
            pending.extend(children.iter().map(|&child| (child, false)));
        }
    }
    Some(total)
}

/// Every way to give each class a node.
fn all_choices(graph: &Graph) -> Vec<Vec<Option<usize>>> {
    (0..graph.class_count()).fold(vec![Vec::new()], |all, class| {
        let nodes =
            graph.nodes(class).map(Some).chain(graph.nodes(class).is_empty().then_some(None));
        nodes.flat_map(|node| all.iter().map(move |it| [&it[..], &[node]].concat())).collect()
    })
}

/// Costs are quarters, so every sum is exact.
fn problems() -> impl Strategy<Value = (Classes, Vec<usize>)> {
    (1..8_usize).prop_flat_map(|count| {
        let cost = prop_oneof![1 => Just(0.0), 6 => (1..40).prop_map(|n| f64::from(n) / 4.0)];
        let node = (cost, prop::collection::vec(0..count, 0..4));
        let class = prop_oneof![1 => Just(Vec::new()), 20 => prop::collection::vec(node, 1..4)];
        (prop::collection::vec(class, count), prop::collection::vec(0..count, 0..4))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_default_is_valid_and_the_exact_is_least((classes, roots) in problems()) {
        let graph = graph(&classes);
        let costs = all_choices(&graph).into_iter().filter_map(|it| check(&classes, &roots, &it));
        let Some(least) = costs.min_by(f64::total_cmp) else {
            prop_assert!(extract(&graph, &roots).is_err());
            prop_assert!(extract_exactly(&graph, &roots, DEFAULT_BUDGET).is_err());
            return Ok(());
        };
        let quick = extract(&graph, &roots).unwrap();
        prop_assert_eq!(check(&classes, &roots, &quick.choices), Some(quick.cost));

        let exact = extract_exactly(&graph, &roots, DEFAULT_BUDGET).unwrap();
        prop_assert_eq!(check(&classes, &roots, &exact.best.choices), Some(least));
        prop_assert!(exact.is_optimal && exact.best.cost == least);

        let starved = extract_exactly(&graph, &roots, 0).unwrap();
        prop_assert_eq!(check(&classes, &roots, &starved.best.choices), Some(starved.best.cost));
        let ceiling = if starved.is_optimal { least } else { quick.cost };
        prop_assert!(starved.best.cost <= ceiling);
    }

    #[test]
    fn improving_never_costs_more((classes, roots) in problems()) {
        let graph = graph(&classes);
        let everything: Vec<_> = (0..classes.len()).collect();
        let is_closed = |seeds: &Vec<_>| check(&classes, &everything, seeds).is_some();
        for seeds in all_choices(&graph).into_iter().filter(is_closed).take(20) {
            let improved = improve(&graph, &roots, seeds.clone());
            prop_assert!(is_closed(&improved));
            prop_assert!(check(&classes, &roots, &improved) <= check(&classes, &roots, &seeds));
        }
    }
}

#[test]
fn a_class_that_pays_only_when_shared_is_taken_up() {
    let user = vec![(4.0, vec![]), (1.0, vec![0])];
    let classes = vec![vec![(5.0, vec![])], user.clone(), user.clone(), user];
    assert_eq!(extract(&graph(&classes), &[1, 2, 3]).unwrap().cost, 8.0);
}

#[test]
fn a_cycle_that_would_be_cheaper_is_cut_off() {
    // The two roots could lean on each other for nothing.
    let classes = vec![vec![(9.0, vec![]), (0.0, vec![1])], vec![(7.0, vec![]), (0.0, vec![0])]];
    let exact = extract_exactly(&graph(&classes), &[0, 1], DEFAULT_BUDGET).unwrap();
    assert_eq!((exact.best.cost, exact.is_optimal), (7.0, true));
}

#[test]
fn a_root_with_only_cycles_is_named() {
    let classes = vec![vec![(1.0, vec![])], vec![(1.0, vec![0, 1])]];
    assert_eq!(extract(&graph(&classes), &[0, 1]).unwrap_err(), Endless { root: 1 });
}

#[test]
fn a_deep_ladder_takes_linear_time_and_no_stack() {
    // As a tree it costs more than a float can hold.
    let count = 50_000;
    let rung = |class: usize| match class {
        0 | 1 => vec![(1.0, vec![])],
        _ => vec![(1.0, vec![class - 1, class - 2]), (0.0, vec![(class + 1) % count, class - 1])],
    };
    let classes: Classes = (0..count).map(rung).collect();
    let best = extract(&graph(&classes), &[count - 2]).unwrap();
    assert_eq!(check(&classes, &[count - 2], &best.choices), Some(count as f64 - 1.0));
}

#[test]
fn a_long_chain_that_no_switch_pays_to_free_takes_linear_time() {
    let count = 50_000;
    let link = |class: usize| vec![(1.0, Vec::from_iter(class.checked_sub(1))), (1e9, vec![])];
    let classes: Classes = (0..count).map(link).collect();
    assert_eq!(extract(&graph(&classes), &[count - 1]).unwrap().cost, count as f64);
}
