//! Which rules and costs a pipeline uses, and the loading of those rules.

use crate::call_rules::CallRule;
use crate::{CostSource, Error, Workbench};
use ovir_ir::{Source, did_you_mean};
use ovir_rewrites::{GROWING, PACKS, Pack};
use ovir_rules::Rule;
use ovir_saturate::{Measure, Rewrite};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Settings {
    /// Whether the dialects' own rules are used.
    pub default_rules: bool,
    pub rules: Vec<RuleSource>,
    pub rewrites: Vec<Rewrite>,
    /// What watches each e-graph.
    pub observer: Option<std::sync::Arc<dyn ovir_saturate::Observer>>,
    /// The names of rules to leave out.
    pub disabled: Vec<String>,
    /// Whether `rules` are trusted without a test.
    pub unchecked: bool,
    /// What to minimize, if not what suits the output format.
    pub measure: Option<Measure>,
    /// A cost file. If it names a base measure, that is used.
    pub costs: Option<CostSource>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            default_rules: true,
            rules: Vec::new(),
            rewrites: Vec::new(),
            observer: None,
            disabled: Vec::new(),
            unchecked: false,
            measure: None,
            costs: None,
        }
    }
}

impl Settings {
    /// The flags that select these rules and costs.
    pub(crate) fn flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        let mut add = |flag: &str, value: String| flags.extend([flag.into(), value]);
        match (&self.costs, self.measure) {
            (Some(CostSource::File(path)), _) => add("--cost", path.display().to_string()),
            (Some(CostSource::Text { name, .. }), _) => add("--cost", name.clone()),
            (None, Some(Measure::Count)) => add("--cost", "count".into()),
            (None, Some(Measure::Latency)) => add("--cost", "latency".into()),
            (None, None) => {}
        }
        for source in &self.rules {
            match source {
                RuleSource::Named(path) => add("--rules", path.display().to_string()),
                RuleSource::Text { name, .. } => add("--rules", name.clone()),
            }
        }
        self.disabled.iter().for_each(|rule| add("--disable-rule", rule.clone()));
        flags.extend((!self.default_rules).then(|| "--no-default-rules".into()));
        flags
    }
}

#[derive(Clone, Debug)]
pub enum RuleSource {
    /// A built-in pack, or else a file.
    Named(PathBuf),
    Text {
        name: String,
        text: String,
    },
}

impl RuleSource {
    pub fn text(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self::Text { name: name.into(), text: text.into() }
    }
}

/// The rules that some settings select.
pub(crate) struct Loaded {
    pub rules: Vec<Rule>,
    /// Where in `rules` the packs start, and where the user's own do.
    pub first_added: usize,
    pub first_own: usize,
    /// Those that `saturate{growing}` adds.
    pub growing: Vec<Rule>,
    /// Those of `rules` that have calls, and so wait for a module.
    pub about_calls: Vec<CallRule>,
}

fn pack(name: &Path) -> Option<&'static Pack> {
    PACKS.iter().copied().find(|pack| name == Path::new(pack.name))
}

impl Workbench {
    /// The rules that `settings` select. A user's are tested first, unless `unchecked`, but one
    /// about calls only when a pipeline meets its functions. The ops that they define are registered,
    /// and stay so.
    pub fn rules(&mut self, settings: &Settings) -> Result<Vec<Rule>, Error> {
        Ok(self.load_rules(settings)?.rules)
    }

    pub(crate) fn load_rules(&mut self, settings: &Settings) -> Result<Loaded, Error> {
        let (mut rules, mut growing) = (Vec::new(), Vec::new());
        if settings.default_rules {
            for (name, text) in self.rule_files.clone() {
                rules.extend(self.parse_rules(name, text)?);
            }
            growing = self.parse_rules(GROWING.name, GROWING.text)?;
        }
        let is_enabled = |rule: &Rule| !settings.disabled.iter().any(|name| rule.is_named(name));
        let first_added = rules.iter().filter(|rule| is_enabled(rule)).count();
        let mut untested = Vec::new();
        for source in &settings.rules {
            match source {
                RuleSource::Text { name, text } => untested.extend(self.parse_rules(name, text)?),
                RuleSource::Named(name) => match pack(name) {
                    Some(pack) => rules.extend(self.parse_rules(pack.name, pack.text)?),
                    None => {
                        let file =
                            self.load_unless_misspelt(name, PACKS.iter().map(|it| it.name))?;
                        untested.extend(self.read_rules(&file)?);
                    }
                },
            }
        }

        let all = || rules.iter().chain(&growing).chain(&untested);
        if let Some(unknown) =
            settings.disabled.iter().find(|&name| all().all(|rule| !rule.is_named(name)))
        {
            let hint = did_you_mean(unknown, all().filter_map(|rule| rule.name.split('/').next()));
            return Err(Error::unlocated(format!("there is no rule `{unknown}` to disable{hint}")));
        }
        for list in [&mut rules, &mut growing, &mut untested] {
            list.retain(is_enabled);
        }
        if !settings.unchecked && !untested.is_empty() {
            let refute = |rule: &Rule| Some(ovir_prove::test(rule).err()?.diagnostic(rule));
            let forwards =
                untested.par_iter().filter(|rule| !rule.is_reversed && !rule.is_definition);
            if let Some(refutation) = forwards.find_map_first(refute) {
                return Err(Error::Finding(refutation));
            }
            self.warnings.extend(ovir_prove::warnings(&rules, &untested));
        }
        let first_own = rules.len();
        rules.extend(untested);
        let about_calls =
            rules.iter().enumerate().filter(|(_, rule)| rule.calls().next().is_some());
        let about_calls = about_calls.map(|(index, rule)| CallRule {
            rule: rule.clone(),
            is_trusted: index < first_own || settings.unchecked,
        });
        Ok(Loaded { about_calls: about_calls.collect(), rules, first_added, first_own, growing })
    }

    fn parse_rules(&mut self, name: &str, text: &str) -> Result<Vec<Rule>, Error> {
        let source = self.sources.add(name, text)?;
        self.read_rules(&source)
    }

    fn read_rules(&mut self, source: &Source) -> Result<Vec<Rule>, Error> {
        let rules = ovir_rules::parse(source, &self.registry)?;
        let ops = rules.iter().filter_map(Rule::defined_op);
        self.registry.register(ops).expect("the parser refuses a name that is taken");
        Ok(rules)
    }
}
