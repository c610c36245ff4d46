//! Brings the blocks into the shape that the other phases rely on.
//!
//! A block that one link enters has no parameters, and that link is not a jump. Each target of a
//! `br` is entered by it alone, so there is a block for whatever must run on just one of its links.
//! Most such blocks stay empty, and are never written.

use super::code::{Code, Exit, Label, Var};
use super::graph::Graph;
use cranelift_entity::SecondaryMap;
use std::mem::take;

pub fn tidy(code: &mut Code) {
    let graph = Graph::new(code);
    split_links(code, &graph);
    drop_params(code, &graph);
    for &label in &graph.order {
        while let Some(to) = code.blocks[label].exit.as_jump()
            && graph.sources[to].len() == 1
        {
            let next = take(&mut code.blocks[to]);
            code.blocks[label].steps.extend(next.steps);
            code.blocks[label].exit = next.exit;
        }
    }
}

fn split_links(code: &mut Code, graph: &Graph) {
    let headers = graph.headers();
    for &from in &graph.order {
        if code.blocks[from].exit.links.len() < 2 {
            continue;
        }
        for index in 0..2 {
            let to = code.blocks[from].exit.links[index].to;
            if graph.sources[to].len() > 1 {
                let enters_loop = headers.contains(to) && !graph.goes_back(from, to);
                let depth = code.blocks[to].depth.saturating_sub(enters_loop.into());
                let split = code.add_block(depth.min(code.blocks[from].depth));
                let link = &mut code.blocks[from].exit.links[index];
                code.blocks[split].exit = Exit::jump(std::mem::replace(link, split.into()));
            }
        }
    }
}

/// Puts its argument in the place of each parameter that has only one.
fn drop_params(code: &mut Code, graph: &Graph) {
    let mut arguments = SecondaryMap::<Var, Option<Var>>::new();
    let is_alone = |to: Label| graph.sources[to].len() == 1;
    for &label in &graph.order {
        let mut links = take(&mut code.blocks[label].exit.links);
        for link in links.iter_mut().filter(|link| is_alone(link.to)) {
            let params = take(&mut code.blocks[link.to].params);
            for (param, arg) in params.into_iter().zip(take(&mut link.args)) {
                arguments[param] = arguments[arg].or(Some(arg));
            }
        }
        code.blocks[label].exit.links = links;
    }
    if !arguments.is_empty() {
        let reads = code.blocks.values_mut().flat_map(|block| block.reads_mut());
        reads.for_each(|var| *var = arguments[*var].unwrap_or(*var));
    }
}
