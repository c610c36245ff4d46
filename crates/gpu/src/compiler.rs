//! The whole way from a tile kernel to per-thread code and PTX.

use crate::layout::Plan;
use crate::{Assumption, Kernel, assume, lower, order, ptx};
use indexmap::IndexMap;
use ovir_interp::Argument;
use ovir_ir::{Attr, Diagnostic, Function, Loc, Module, Sources, Substitution, Symbol, attr};
use ovir_pass::{Catalog, Context, Manager, Pipeline};
use ovir_rewrites::Purpose;
use ovir_tile::shared;

/// On the tile kernel, and before that on the host code whose launches show what to specialize on.
const ON_TILES: &str = "inline{all},O2";
/// One sweep of the rules. The passes of `O2` that copy code or keep values in registers across
/// loops would raise the pressure on registers, which decides how many threads run at once.
const ON_THREADS: &str = "saturate";

/// A generation of NVIDIA's GPUs. Its PTX runs on the later ones too.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Architecture {
    #[default]
    Sm80,
    Sm90,
}

impl Architecture {
    /// The most shared memory that a block can have.
    fn shared_bytes(self) -> u32 {
        1024 * if self == Self::Sm80 { 163 } else { 227 }
    }
}

impl std::fmt::Display for Architecture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Self::Sm80 { "sm_80" } else { "sm_90" })
    }
}

impl std::str::FromStr for Architecture {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let named = [Self::Sm80, Self::Sm90].into_iter().find(|known| known.to_string() == name);
        named.ok_or("it is `sm_80` or `sm_90`")
    }
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Options {
    /// Overrides each kernel's `tile.stages`.
    pub stages: Option<u32>,
    pub architecture: Architecture,
}

pub struct Compiler {
    options: Options,
    context: Context,
    on_tiles: Pipeline,
    on_threads: Pipeline,
}

/// A kernel after every pass on tiles: one region of blocks, with its layouts and its barriers.
pub struct Staged {
    pub function: Function,
    plan: Plan,
}

impl Compiler {
    /// One that optimizes with the passes and the rules of `catalog`.
    pub fn new(catalog: &Catalog, options: Options) -> Result<Self, Diagnostic> {
        let parse = |text| Pipeline::parse(&*Sources::default().add("<gpu>", text)?, catalog);
        let (on_tiles, on_threads) = (parse(ON_TILES)?, parse(ON_THREADS)?);
        Ok(Self { options, context: catalog.context.clone(), on_tiles, on_threads })
    }

    /// Runs the passes on tiles, for launches of `kernel` that satisfy `assumptions`.
    pub fn stage(
        &self,
        module: &Module,
        kernel: &str,
        assumptions: &[Assumption],
    ) -> Result<Staged, Diagnostic> {
        let staples = self.context.staples();
        let mut f = self.extract(module.clone(), Symbol::new(kernel), assumptions)?;
        shared::pipeline(&mut f, staples, self.options.stages).map(drop)?;
        ovir_flow::flatten(&mut f, staples, |_, _| true);
        let plan = Plan::new(&mut f, assumptions)?;
        order::order_accesses(&mut f, assumptions);
        shared::allocate_shared(&mut f, staples, self.options.architecture.shared_bytes())
            .map(drop)?;
        shared::insert_barriers(&mut f, staples).map(drop)?;
        Ok(Staged { function: f, plan })
    }

    /// The kernel by itself: specialized, with all that it calls inlined, and optimized.
    fn extract(
        &self,
        mut module: Module,
        name: Symbol,
        assumptions: &[Assumption],
    ) -> Result<Function, Diagnostic> {
        module.entry = name;
        for f in &mut module.functions {
            let is_kernel = f.name() == Some(name);
            let visibility = Attr::string(if is_kernel { "public" } else { "private" });
            f.set_attr(f.root(), attr::SYM_VISIBILITY, visibility);
            if is_kernel {
                self.specialize(f, assumptions);
            }
        }
        run(&self.on_tiles, &mut module)?;
        ovir_rewrites::lower(&mut module, Purpose::Run, &self.context)?;
        let kernel = module.functions.into_iter().find(|f| f.name() == Some(name));
        let kernel = kernel.filter(|f| f.entry(f.body()).is_some());
        let missing = || Diagnostic::new(Loc::UNKNOWN, format!("the kernel `@{name}` has no body"));
        let kernel = kernel.ok_or_else(missing)?;
        lower::check(&kernel)?;
        Ok(kernel)
    }

    fn specialize(&self, f: &mut Function, assumptions: &[Assumption]) {
        let Some(entry) = f.entry(f.body()) else { return };
        let (rest, mut ones) = (f.take_insts(entry), Substitution::default());
        let mut params = f.params(entry).to_vec();
        params.retain(|&param| f.ty(param) != ovir_ir::Type::TOKEN);
        for (param, _) in params.into_iter().zip(assumptions).filter(|(_, given)| given.is_one) {
            let one = f.create_constant(
                self.context.staples().constant,
                f.ty(param),
                1,
                f.value_loc(param),
            );
            f.append(entry, one);
            ones.replace(param, f.result(one));
        }
        rest.into_iter().for_each(|inst| f.append(entry, inst));
        ones.apply(f);
    }

    /// Makes the function that each thread runs, and optimizes it.
    pub fn lower(&self, staged: Staged) -> Result<Kernel, Diagnostic> {
        let Staged { function: f, plan } = staged;
        let mut module = Module::new(f.loc(f.root()));
        module.add_function(lower::lower(&f, &plan)?);
        run(&self.on_threads, &mut module)?;
        let shared_bytes = f.attrs(f.root()).number(shared::BYTES).unwrap_or(0) as u32;
        Ok(Kernel { function: module.functions.remove(0), threads: plan.threads, shared_bytes })
    }

    /// A PTX file with every kernel of `module`, each specialized on what its launches show.
    pub fn ptx(&self, module: &Module) -> Result<String, Diagnostic> {
        let mut hosts = module.clone();
        run(&self.on_tiles, &mut hosts)?;
        // A kernel is wanted even if its launches are never reached.
        let mut kernels = assume::kernels(module);
        kernels.extend(assume::kernels(&hosts));
        if kernels.is_empty() {
            let message = "there is no kernel to write as PTX: nothing has a `tile.launch`";
            return Err(Diagnostic::new(Loc::UNKNOWN, message));
        }
        let mut text = ptx::header(self.options.architecture);
        for (name, assumptions) in kernels {
            let kernel = self.lower(self.stage(module, name.as_str(), &assumptions)?)?;
            text += &ptx::entry(&kernel, &assumptions)?;
        }
        Ok(text)
    }
}

fn run(pipeline: &Pipeline, module: &mut Module) -> Result<(), Diagnostic> {
    Manager::default().run(pipeline, module).map_err(|error| error.diagnostic)
}

/// The kernels of one module, each compiled when it is first launched with arguments of a kind.
pub struct Kernels {
    compiler: Compiler,
    module: Module,
    compiled: IndexMap<(Symbol, Vec<Assumption>), Kernel>,
}

impl Kernels {
    pub fn new(compiler: Compiler, module: Module) -> Self {
        Self { compiler, module, compiled: IndexMap::new() }
    }

    pub fn get(&mut self, name: &str, args: &[Argument]) -> Result<&Kernel, Diagnostic> {
        let Self { compiler, module, compiled } = self;
        Ok(match compiled.entry((Symbol::new(name), Assumption::of_launch(args))) {
            indexmap::map::Entry::Occupied(known) => known.into_mut(),
            indexmap::map::Entry::Vacant(new) => {
                let kernel = compiler.lower(compiler.stage(module, name, &new.key().1)?)?;
                new.insert(kernel)
            }
        })
    }

    /// A PTX file with just the kernel for this launch.
    pub(crate) fn ptx(&mut self, name: &str, args: &[Argument]) -> Result<String, Diagnostic> {
        let header = ptx::header(self.compiler.options.architecture);
        Ok(header + &ptx::entry(self.get(name, args)?, &Assumption::of_launch(args))?)
    }
}
