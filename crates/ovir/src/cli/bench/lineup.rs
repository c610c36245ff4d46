//! The flags that name what is measured, in the order in which they were given.

use clap::{Arg, ArgAction, ArgMatches};

#[derive(Clone)]
pub enum Entrant {
    Pipeline(String),
    Command(String),
}

/// `clap`'s derived parsers keep no order between different flags.
pub struct Lineup(pub Vec<Entrant>);

/// The id of a flag, and what its value stands for.
type Flag = (&'static str, fn(String) -> Entrant);

const FLAGS: [Flag; 3] = [
    ("level", |level| Entrant::Pipeline(format!("O{level}"))),
    ("pipeline", Entrant::Pipeline),
    ("against", Entrant::Command),
];

impl clap::Args for Lineup {
    fn augment_args(command: clap::Command) -> clap::Command {
        let [level, pipeline, against] =
            FLAGS.map(|(id, _)| Arg::new(id).action(ArgAction::Append));
        command.args([
            pipeline.short('p').long("pass-pipeline").value_name("PIPELINE").help(
                "Measure this pipeline (repeatable). The others are held against the first \
                 [default: O0 and O2]",
            ),
            (level.short('O').value_name("LEVEL").value_parser(["0", "1", "2", "3"]))
                .help("The same as -p O<LEVEL>"),
            against.long("against").value_name("COMMAND").help(
                "Measure this command as a pipeline (repeatable). It reads standard input and \
                 writes standard output, and no shell runs it",
            ),
        ])
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Lineup {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = FLAGS.iter().flat_map(|&(id, entrant)| {
            let values = matches.get_many::<String>(id).into_iter().flatten().cloned().map(entrant);
            matches.indices_of(id).into_iter().flatten().zip(values)
        });
        Ok(Self(given.collect::<std::collections::BTreeMap<_, _>>().into_values().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|lineup| *self = lineup)
    }
}
