//! Lowers all the threads of a unit, in as many passes as that takes.

use super::declaration::ThreadLocal;
use super::flow::{Flow, Tracked};
use super::lessons::{Context, Lesson, Lessons, Owner, Site};
use super::locals::pretended;
use super::objects::Objects;
use super::scope::{Exit, Meaning, Names};
use super::threads::{Awaited, Child, Mailbox};
use super::{Findings, Orderings, Pool, Provisions, Result, StaticLocal, ThreadLowering, Typed};
use crate::c::Macros;
use crate::c::tidy;
use crate::c::types::{CType, Records};
use crate::ir::{Builder, Caption, DeclaredType, Loc, Op, SharedNames};
use crate::lower::PointerUse;
use crate::{Location, Thread};
use litmuskit_c::syntax::{Function, NodeId, Unit};
use litmuskit_format::{Span, Syntax, SyntaxError, ThreadId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};

/// How many times a unit may be lowered.
const MOST_PASSES: usize = 100;

/// What a unit is to be lowered as.
pub(super) struct Request<'u> {
    pub unit: &'u Unit,
    pub macros: &'u Macros,
    pub provisions: &'u Provisions,
    pub is_program: bool,
    /// Whether a final state needs a thread's variable of some name.
    pub is_observed: &'u dyn Fn(ThreadId, &str) -> bool,
    /// How many threads there are from the start.
    pub first_threads: usize,
}

/// What all the threads of one pass share.
pub(super) struct UnitLowering<'u> {
    pub macros: &'u Macros,
    pub provisions: &'u Provisions,
    pub is_program: bool,
    pub is_observed: &'u dyn Fn(ThreadId, &str) -> bool,
    pub lessons: Box<Lessons>,
    /// Whether that had been learnt when the pass began.
    pub has_objects: bool,

    /// The names outside every function.
    pub names: Names,
    pub records: Records,
    pub functions: Vec<&'u Function>,
    pub function_types: FxHashMap<usize, CType>,
    pub thread_locals: Vec<ThreadLocal<'u>>,

    pub objects: Objects,
    /// Each by its declarator, and by its thread if it is `_Thread_local`.
    pub static_locals: FxHashMap<(NodeId, Option<ThreadId>), Loc>,
    pub strings: FxHashMap<&'u [u8], Loc>,
    pub mailboxes: FxHashMap<Mailbox, Loc>,

    pub thread_count: usize,
    pub awaited_ends: Awaited,
    pub awaited_results: Awaited,
    pub findings: Findings,
    pub orderings: Orderings,
}

/// The code of one thread, and what else its lowering has found.
pub(crate) struct LoweredThread {
    pub code: Thread,
    pub types: Vec<DeclaredType>,
    pub pointer_uses: Vec<PointerUse>,
    pub(super) pools: Vec<Pool>,
    /// The site of each local that is in registers.
    locals: Vec<Site>,
}

/// A whole unit, lowered.
pub(crate) struct LoweredUnit {
    pub threads: Vec<LoweredThread>,
    pub names: SharedNames,
    /// The locations that are objects. There are none unless sizes and offsets are true.
    pub objects: BTreeMap<Loc, Location>,
    pub has_objects: bool,
    pub orderings: Orderings,
    pub findings: Findings,
}

/// Lowers what a unit has from the start.
pub(super) trait Beginning<'u> {
    /// Whether reads must convert their values.
    fn converts_reads(&self) -> bool;

    /// Adds to what the unit declares outside its functions.
    fn declare_more(&self, lowering: &mut ThreadLowering<'_, 'u>) -> Result<()>;

    /// Lowers one of its first threads.
    fn run(&self, lowering: &mut ThreadLowering<'_, 'u>) -> Result<()>;
}

/// Lowers a unit again and again, until a pass learns nothing.
pub(super) fn lower_unit<'u>(
    request: &Request<'u>,
    beginning: &impl Beginning<'u>,
) -> std::result::Result<LoweredUnit, SyntaxError> {
    let mut lessons = Box::<Lessons>::default();
    if request.is_program {
        lessons.learn(Lesson::HasObjects);
    }
    for _ in 0..MOST_PASSES {
        let known = lessons.count();
        let mut unit = UnitLowering::new(request, lessons);
        let mut names = SharedNames::default();
        let mut threads = unit.lower_threads(request, beginning, &mut names);
        // What went wrong in a pass that hoped for too much may not go wrong in the next.
        if unit.lessons.count() == known
            && let Ok(threads) = &mut threads
        {
            unit.tidy(threads);
        }
        if unit.lessons.count() == known {
            return unit.finish(threads?, names);
        }
        lessons = unit.lessons;
    }
    Err(Span::default().error(Syntax::Limit {
        what: "passes to settle which variables are constants",
        limit: MOST_PASSES,
    }))
}

impl<'u> UnitLowering<'u> {
    fn new(request: &Request<'u>, lessons: Box<Lessons>) -> Self {
        Self {
            macros: request.macros,
            provisions: request.provisions,
            is_program: request.is_program,
            is_observed: request.is_observed,
            has_objects: lessons.has(Lesson::HasObjects),
            lessons,
            names: Names::default(),
            records: Records::default(),
            functions: Vec::new(),
            function_types: FxHashMap::default(),
            thread_locals: Vec::new(),
            objects: Objects::default(),
            static_locals: FxHashMap::default(),
            strings: FxHashMap::default(),
            mailboxes: FxHashMap::default(),
            thread_count: request.first_threads,
            awaited_ends: Awaited::default(),
            awaited_results: Awaited::default(),
            orderings: Orderings::default(),
            findings: Findings::default(),
        }
    }

    fn lower_threads(
        &mut self,
        request: &Request<'u>,
        beginning: &impl Beginning<'u>,
        names: &mut SharedNames,
    ) -> std::result::Result<Vec<LoweredThread>, SyntaxError> {
        let root = |number: usize| Site {
            context: Context::default(),
            node: NodeId(u32::MAX - number as u32),
        };
        let mut globals =
            ThreadLowering::new(self, names, ThreadId(0), root(request.first_threads));
        let declared = globals.declare_globals(request.unit);
        let declared = declared.and_then(|()| beginning.declare_more(&mut globals));
        declared.map_err(|error| globals.ir.span.error(error))?;

        let mut threads = Vec::new();
        let mut children: VecDeque<Child> = VecDeque::new();
        while threads.len() < self.thread_count {
            let thread = ThreadId(threads.len() as u16);
            let child = children.pop_front_if(|child| child.thread == thread);
            let start = child
                .as_ref()
                .map_or(root(threads.len()), |child| child.site);
            let mut lowering = ThreadLowering::new(self, names, thread, start);
            lowering.ir.converts_reads = beginning.converts_reads();
            let lowered = match &child {
                Some(child) => lowering.run_child(child),
                None => beginning.run(&mut lowering),
            };
            match lowered.and_then(|()| lowering.release_offspring()) {
                Ok(offspring) => children.extend(offspring),
                Err(error) => return Err(lowering.place_error(error)),
            }
            threads.push(lowering.finish()?);
        }
        Ok(threads)
    }

    /// Takes out what nothing needs, and learns which locals' addresses are needed all the same.
    fn tidy(&mut self, threads: &mut [LoweredThread]) {
        for (thread, lowered) in (0..).map(ThreadId).zip(threads) {
            let addresses = |code: &Thread| -> Vec<usize> {
                let operands = code.steps.iter().flat_map(|step| step.op.operands());
                let locals = operands.filter_map(|operand| pretended(operand.constant()?));
                locals.map(|(position, _)| position).collect()
            };
            if !self.has_objects && addresses(&lowered.code).is_empty() {
                continue;
            }
            let is_awaited = |caption: &Caption| match caption {
                Caption::Ends => self.awaited_ends.has(thread),
                Caption::Returns => self.awaited_results.has(thread),
                _ => true,
            };
            tidy::blank(&mut lowered.code, |step| {
                matches!(step.op, Op::Store { .. }) && !is_awaited(&step.caption)
            });
            let mut kept: Vec<_> = lowered
                .code
                .variables
                .iter()
                .filter(|own| (self.is_observed)(thread, &own.name))
                .map(|own| own.reg)
                .collect();
            kept.extend(lowered.pointer_uses.iter().filter_map(PointerUse::register));
            tidy::blank_unused_results(&mut lowered.code, &kept);
            for position in addresses(&lowered.code) {
                self.lessons
                    .learn(Lesson::InMemory(lowered.locals[position]));
            }
        }
    }

    fn finish(
        self,
        threads: Vec<LoweredThread>,
        names: SharedNames,
    ) -> std::result::Result<LoweredUnit, SyntaxError> {
        let mut findings = self.findings;
        findings.has_objects = self.has_objects;
        findings.strings = self.strings.into_values().collect();
        for ((declarator, thread), location) in self.static_locals {
            findings.static_locals.push(StaticLocal {
                declarator,
                thread,
                location,
            });
        }
        let objects = self.objects.into_locations(&self.records, &names.locations);
        Ok(LoweredUnit {
            threads,
            objects: objects.map_err(|error| Span::default().error(error))?,
            names,
            has_objects: self.has_objects,
            orderings: self.orderings,
            findings,
        })
    }
}

impl<'a, 'u> ThreadLowering<'a, 'u> {
    /// A lowering of the thread that is started at `start`.
    fn new(
        unit: &'a mut UnitLowering<'u>,
        names: &'a mut SharedNames,
        thread: ThreadId,
        start: Site,
    ) -> Self {
        let mut ir = Builder::new(names, 0, 16);
        let thread_site = Site {
            context: unit.lessons.context_in(start),
            node: NodeId::default(),
        };
        let result = Tracked {
            reg: ir.fresh_register(),
            owner: Owner {
                site: thread_site,
                part: u32::MAX,
            },
        };
        Self {
            end_of_thread: Exit {
                label: ir.fresh_label(),
                scopes: 1,
            },
            result,
            ir,
            unit,
            thread,
            thread_site,
            flow: Flow::at_start(),
            thread_names: Names::default(),
            scopes: Vec::new(),
            frames: Vec::new(),
            loops: Vec::new(),
            locals: Vec::new(),
            offspring: Vec::new(),
            pools: Vec::new(),
            late_initialisers: Vec::new(),
            wanted_target: None,
            last_measured: None,
            unused_calls: FxHashSet::default(),
            is_in_expression: false,
            calls: 0,
            depth: 0,
            work: 0,
        }
    }

    /// The position of the function of that name.
    pub fn function_named(&self, name: &str) -> Result<usize> {
        match self.unit.names.ordinary.get(name) {
            Some(&Meaning::Function(position)) => Ok(position),
            _ => Err(Syntax::invalid(format!("there is no function `{name}`"))),
        }
    }

    /// Lowers all that a thread does in its `function`, which `call` inlines.
    pub fn run_thread(
        &mut self,
        function: &Function,
        call: impl FnOnce(&mut Self) -> Result<Typed>,
    ) -> Result<()> {
        self.ir.name = function.declarator.name.clone().unwrap_or_default();
        self.scoped(&[], function.end, |this| {
            this.make_thread_locals()?;
            this.ir.span = function.declarator.span;
            let value = call(this)?;
            if !this.is_structure(&value.ty) && this.has_objects() {
                this.set(this.result, value.operand);
            }
            this.bind(this.end_of_thread.label);
            Ok(())
        })
    }

    /// Places an error. A limit that was passed while rounds were being written out teaches not to.
    fn place_error(&mut self, error: Syntax) -> SyntaxError {
        let mut loops = self.loops.iter();
        if matches!(error, Syntax::Limit { .. })
            && let Some(outermost) = loops.find(|open| open.is_unrolled)
        {
            self.unit.lessons.learn(Lesson::StaysRolled(outermost.site));
        }
        self.ir.span.error(error)
    }

    fn finish(mut self) -> std::result::Result<LoweredThread, SyntaxError> {
        Ok(LoweredThread {
            types: std::mem::take(&mut self.ir.types),
            pointer_uses: std::mem::take(&mut self.ir.pointer_uses),
            pools: self.pools,
            locals: self.locals.iter().map(|local| local.site).collect(),
            code: self.ir.finish()?,
        })
    }
}
