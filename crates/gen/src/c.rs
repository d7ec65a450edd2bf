//! Writes a plan in C11, with one operation to a statement.

use crate::draft::Draft;
use crate::plan::{Action, Comparison, Link, LocationKind, Plan, PlannedStep, location_name};
use crate::values::VALUE_LIMIT;
use itertools::Itertools;
use litmuskit_arch::Test;
use litmuskit_arch::c::MemoryOrder;
use litmuskit_arch::c::ordering::fence_order;
use litmuskit_arch::vocabulary::{Combine, FenceId, RmwKind};
use litmuskit_format::{Name, Place, ThreadId};

/// How plans become C.
#[derive(Clone)]
pub(crate) struct CWriter {
    /// The type of the values in locations.
    pub value_type: Name,
    /// The type of the locals that take those values.
    pub result_type: Name,
}

/// Whether the name of an integer type is one that C or `<stdint.h>` has.
pub(crate) fn is_standard_type(name: &str) -> bool {
    const WORDS: [&str; 6] = ["signed", "unsigned", "char", "short", "int", "long"];
    let signed_name = name.strip_prefix('u').unwrap_or(name);
    let has_exact_width = ["int8_t", "int16_t", "int32_t", "int64_t"].contains(&signed_name);
    has_exact_width || name.split(' ').all(|word| WORDS.contains(&word))
}

/// What follows `atomic_` in the name of the function for an action.
pub(crate) fn function_stem(action: Action, location: LocationKind) -> &'static str {
    match action {
        Action::Load => "load",
        Action::Store if location == LocationKind::Flag => "flag_clear",
        Action::Store => "store",
        Action::Compare(comparison) if comparison.is_weak => "compare_exchange_weak",
        Action::Compare(_) => "compare_exchange_strong",
        Action::Update(kind) => match kind.combination() {
            None if location == LocationKind::Flag => "flag_test_and_set",
            None => "exchange",
            Some(Combine::Add) => "fetch_add",
            Some(Combine::Subtract) => "fetch_sub",
            Some(Combine::Xor) => "fetch_xor",
            Some(Combine::Set) => "fetch_or",
            Some(Combine::Clear) => "fetch_and",
        },
    }
}

fn order_name(order: MemoryOrder) -> String {
    format!("memory_order_{}", order.word())
}

impl CWriter {
    /// A writer whose locations and locals all have one type.
    pub fn new(type_name: &str) -> Self {
        Self {
            value_type: type_name.into(),
            result_type: type_name.into(),
        }
    }

    /// Completes a draft with the locations and threads of a plan, and gives the test's text.
    pub fn write(&self, plan: &Plan, mut draft: Draft) -> String {
        draft.add_locations(plan, |index| self.declared_type(plan.locations[index].kind));
        let mut functions = String::new();
        for (steps, thread) in plan.threads.iter().zip((0..).map(ThreadId)) {
            let function = FunctionWriter {
                writer: self,
                plan,
                draft: &mut draft,
                thread,
                body: String::new(),
                open_blocks: 0,
                first_block: 0,
                locals: 0,
                results: Vec::new(),
            };
            functions += &function.write(steps);
        }
        with_functions(&draft.finish(), &functions)
    }

    /// The type of a location in the initial state, unless an `int` will do.
    fn declared_type(&self, kind: LocationKind) -> Option<Name> {
        let is_default = self.value_type == "int" && kind != LocationKind::Flag;
        (!is_default).then(|| self.location_type(kind).into())
    }

    fn location_type(&self, kind: LocationKind) -> String {
        let value_type = &self.value_type;
        match kind {
            LocationKind::Plain => value_type.to_string(),
            LocationKind::Volatile => format!("volatile {value_type}"),
            LocationKind::Atomic if value_type == "int" => "atomic_int".into(),
            LocationKind::Atomic => format!("_Atomic {value_type}"),
            LocationKind::Flag => "atomic_flag".into(),
        }
    }
}

/// The text of a test that has no threads, with these functions as its threads.
fn with_functions(test: &Test, functions: &str) -> String {
    // The first line that is a brace alone ends the initial state.
    let end_of_state = "\n}\n";
    let with_code = format!("{end_of_state}\n{functions}");
    test.to_string().replacen(end_of_state, &with_code, 1)
}

/// A local that holds what a step read.
struct StepResult {
    local: Name,
    /// Its value in the planned execution.
    value: i64,
}

/// One thread's function, as it is being written.
struct FunctionWriter<'a> {
    writer: &'a CWriter,
    plan: &'a Plan,
    draft: &'a mut Draft,
    thread: ThreadId,
    body: String,
    /// How many `if`s are open. Each lasts to the end of the function.
    open_blocks: usize,
    /// Where in the body the first of them starts.
    first_block: usize,
    /// How many locals there are so far.
    locals: usize,
    /// What each step so far has read.
    results: Vec<Option<StepResult>>,
}

impl FunctionWriter<'_> {
    fn write(mut self, steps: &[PlannedStep]) -> String {
        for step in steps {
            self.step(step);
        }
        while self.open_blocks > 0 {
            self.open_blocks -= 1;
            self.line("}");
        }
        let parameter = |index: usize| {
            let location_type = self.writer.location_type(self.plan.locations[index].kind);
            format!("{location_type}* {}", location_name(index))
        };
        let locations = steps.iter().map(|step| step.location).sorted().dedup();
        let parameters = locations.map(parameter).join(", ");
        format!("{} ({parameters}) {{\n{}}}\n\n", self.thread, self.body)
    }

    fn line(&mut self, text: &str) {
        let indent = "  ".repeat(self.open_blocks + 1);
        self.body.extend([&indent, text, "\n"]);
    }

    /// Writes a statement that gives a new local a value. The local belongs to the function's own
    /// block even where the statement does not, so that it can be read at the function's end.
    fn new_local(&mut self, local_type: &str, value: &str) -> Name {
        let local = Name::from(format!("r{}", self.locals));
        self.locals += 1;
        if self.open_blocks == 0 {
            self.line(&format!("{local_type} {local} = {value};"));
            return local;
        }
        let declaration = format!("  {local_type} {local} = 0;\n");
        self.body.insert_str(self.first_block, &declaration);
        self.first_block += declaration.len();
        self.line(&format!("{local} = {value};"));
        local
    }

    fn expect(&mut self, local: Name, value: i64) {
        self.draft
            .expect(Place::Register(self.thread, local), value);
    }

    /// The result that a dependency starts from.
    fn source(&self, link: Link) -> &StepResult {
        let source = self.results[self.results.len() - link.distance].as_ref();
        source.expect("a dependency starts at a result")
    }

    /// An expression, with a 0 added that is computed from a result if there is a link to one. All
    /// values are below the one bit that is kept.
    fn made_dependent(&self, expression: String, link: Option<Link>) -> String {
        match link {
            Some(link) => format!(
                "{expression} + ({} & {VALUE_LIMIT})",
                self.source(link).local
            ),
            None => expression,
        }
    }

    fn fence(&mut self, fence: Option<FenceId>) {
        if let Some(fence) = fence {
            let order = order_name(fence_order(fence));
            self.line(&format!("atomic_thread_fence({order});"));
        }
    }

    fn step(&mut self, step: &PlannedStep) {
        self.fence(step.leading_fence());
        if let Some(link) = step.links.control {
            if self.open_blocks == 0 {
                self.first_block = self.body.len();
            }
            let StepResult { local, value } = self.source(link);
            self.line(&format!("if ({local} == {value}) {{"));
            self.open_blocks += 1;
        }
        self.fence(step.trailing_fence());
        match step.operation.action {
            Action::Compare(comparison) => self.compare_exchange(step, comparison),
            _ => self.access(step),
        }
    }

    fn pointer(&self, step: &PlannedStep) -> String {
        self.made_dependent(location_name(step.location).into(), step.links.address)
    }

    fn operand(&self, step: &PlannedStep) -> String {
        let combination = step
            .operation
            .action
            .rmw_kind()
            .and_then(RmwKind::combination);
        // `fetch_and` takes the bits to keep.
        let operand = match combination {
            Some(Combine::Clear) => !step.operand,
            _ => step.operand,
        };
        self.made_dependent(operand.to_string(), step.links.data)
    }

    /// Writes any operation but a compare-exchange.
    fn access(&mut self, step: &PlannedStep) {
        let action = step.operation.action;
        let kind = self.plan.locations[step.location].kind;
        let is_flag = kind == LocationKind::Flag;
        let expression = match step.operation.order() {
            None => self.plain_access(step),
            Some(order) => {
                let mut arguments = vec![self.pointer(step)];
                if action != Action::Load && !is_flag {
                    arguments.push(self.operand(step));
                }
                arguments.push(order_name(order));
                call(function_stem(action, kind), &arguments)
            }
        };
        // A load has a local even if no state shows it, since a dependency may start there.
        if action != Action::Load && !step.operation.is_shown {
            self.line(&format!("{expression};"));
            self.results.push(None);
            return;
        }
        let writer = self.writer;
        let local_type = if is_flag { "int" } else { &writer.result_type };
        let local = self.new_local(local_type, &expression);
        self.keep_result(step, local);
    }

    /// The expression for a load or a store that is not atomic.
    fn plain_access(&self, step: &PlannedStep) -> String {
        let pointer = self.pointer(step);
        let object = if step.links.address.is_some() {
            format!("*({pointer})")
        } else {
            format!("*{pointer}")
        };
        match step.operation.action {
            Action::Load => object,
            _ => format!("{object} = {}", self.operand(step)),
        }
    }

    fn compare_exchange(&mut self, step: &PlannedStep, comparison: Comparison) {
        let writer = self.writer;
        let expected = self.new_local(&writer.value_type, &step.expected().to_string());
        let mut arguments = vec![
            self.pointer(step),
            format!("&{expected}"),
            self.operand(step),
        ];
        for order in [step.operation.order(), comparison.failure_order] {
            arguments.push(order_name(
                order.expect("in C, a comparison has two orders"),
            ));
        }
        let stem = function_stem(step.operation.action, LocationKind::Atomic);
        let call = call(stem, &arguments);
        if step.operation.is_shown {
            let has_swapped = self.new_local("int", &call);
            self.expect(has_swapped, i64::from(!comparison.fails));
        } else {
            self.line(&format!("{call};"));
        }
        self.keep_result(step, expected);
    }

    /// Notes that a local holds what a step read.
    fn keep_result(&mut self, step: &PlannedStep, local: Name) {
        if step.operation.is_shown {
            self.expect(local.clone(), step.read);
        }
        let value = step.read;
        self.results.push(Some(StepResult { local, value }));
    }
}

fn call(stem: &str, arguments: &[String]) -> String {
    format!("atomic_{stem}_explicit({})", arguments.join(", "))
}
