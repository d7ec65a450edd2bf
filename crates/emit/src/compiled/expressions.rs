//! Edits expressions: the names in them, their calls, and what published tests do with pointers.

use itertools::Itertools;
use litmuskit_arch::Type;
use litmuskit_arch::c::{FIRST_FUNCTION_ADDRESS, is_without_effect};
use litmuskit_c::syntax::{Assignment, Call, Expr, Form, Infix, Measured, Prefix};
use litmuskit_format::Name;

use super::rewrite::{Local, Rewrite};
use super::shared::{Setting, integer_type, refusal};
use super::thread::{function_symbol, function_table};
use crate::EmitError;

/// The size of each element of an array, in a test that has no objects.
const ELEMENT_BYTES: u32 = 8;

/// The functions of the library that only a simulator can run. They end, start or name a thread, or
/// choose among executions.
const ONLY_SIMULATED: [&str; 9] = [
    "_Exit",
    "__VERIFIER_assume",
    "__VERIFIER_nondet_bool",
    "_exit",
    "exit",
    "pthread_create",
    "pthread_exit",
    "pthread_join",
    "pthread_self",
];

/// How the names of atomic builtins, and of C11's atomic functions, start.
const ATOMIC_PREFIXES: [&str; 3] = ["atomic_", "__atomic_", "__sync_"];

impl Rewrite<'_> {
    pub(super) fn expression(&mut self, expr: &Expr) -> Result<(), EmitError> {
        match &expr.form {
            Form::Name(identifier) => self.name(expr, &identifier.name),
            Form::Prefix(Prefix::Deref, pointer) => {
                self.accesses += 1;
                self.pointer(pointer)?;
            }
            Form::Prefix(_, inner) | Form::Cast(_, inner) => self.expression(inner)?,
            Form::Infix(op, sides) => self.infix(expr, *op, sides)?,
            Form::Index(sides) => {
                self.accesses += 1;
                self.infix(expr, Infix::Add, sides)?;
            }
            Form::Member(member) => {
                self.accesses += usize::from(member.is_through_pointer);
                self.expression(&member.of)?;
            }
            Form::Literal(_, initialiser) => self.initialiser(initialiser, Self::expression)?,
            Form::SizeOf(measured) | Form::AlignOf(measured) => {
                if let Measured::Expr(inner) = &**measured {
                    self.expression(inner)?;
                }
            }
            Form::Conditional(parts) => self.expressions(&**parts)?,
            Form::Comma(sides) => self.expressions(&**sides)?,
            Form::Assign(assignment) => self.assignment(expr, assignment)?,
            Form::Call(call) => self.call(expr, call)?,
            Form::Block(body) => self.block(body)?,
            Form::Number(_) | Form::String(_) | Form::OffsetOf(..) | Form::Operator(_) => {}
        }
        Ok(())
    }

    fn expressions(&mut self, all: &[Expr]) -> Result<(), EmitError> {
        all.iter().try_for_each(|expr| self.expression(expr))
    }

    fn local(&self, name: &Name) -> Option<&Local> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    fn name(&mut self, expr: &Expr, name: &Name) {
        let mut constants = self.code.findings.constants.iter();
        if constants.any(|constant| constant.node == expr.id) {
            return;
        }
        let text = match self.local(name) {
            Some(Local::Unchanged) => None,
            Some(Local::Written(text)) => Some(text.clone()),
            None => self.outer_name(name),
        };
        if let Some(text) = text {
            self.edits.replace(self.tokens_of(expr.id).start, text);
        }
    }

    /// What a name that no open block declares becomes, if it changes.
    fn outer_name(&mut self, name: &Name) -> Option<String> {
        if let Some(position) = self.names.function_named(name) {
            return Some(self.function_value(position));
        }
        let copy = self.copy?;
        let carrier = self.names.spelling(name);
        if let Some(index) = self.names.thread_local_named(name) {
            return Some(format!("litmus_own({index}, {carrier})"));
        }
        let mut locations = self.program.locations.iter();
        let location = locations.position(|own| own.name == *name);
        if let Some(index) = location.filter(|_| self.code.findings.has_objects) {
            if self.names.variables.contains(name) {
                self.accesses += 1;
                return Some(format!("litmus_shared({index}, {carrier})"));
            }
            if let Some(carrier) = self.names.implied_carrier(name) {
                self.accesses += 1;
                self.implied_locations.insert(name.clone());
                return Some(format!("litmus_shared({index}, *{carrier})"));
            }
        }
        let index = self.kept_variable(name)?;
        let ty = integer_type(self.code.threads[copy.thread].variables[index].ty);
        Some(format!("litmus_variable({index}, {ty})"))
    }

    /// A function's address is the number that it is to the simulator. So memory can start with it,
    /// states can show it, and each thread can call its own copy through it.
    fn function_value(&mut self, position: usize) -> String {
        let address = FIRST_FUNCTION_ADDRESS + position as i64;
        let Some(copy) = self.copy else {
            return format!("(*(void (*)(void)) {address})");
        };
        self.functions.insert(position);
        let symbol = function_symbol(self.names, copy, position);
        format!("(*(__typeof__(&{symbol})) {address})")
    }

    fn call(&mut self, expr: &Expr, call: &Call) -> Result<(), EmitError> {
        let callee = self.tokens_of(call.callee.id);
        if let Form::Name(identifier) = &call.callee.form
            && self.local(&identifier.name).is_none()
            && !self.names.is_variable(&identifier.name)
        {
            let Some(position) = self.names.function_named(&identifier.name) else {
                return self.library_call(expr, call, &identifier.name);
            };
            self.functions.insert(position);
            if let Some(copy) = self.copy {
                let symbol = function_symbol(self.names, copy, position);
                self.edits.replace(callee.start, symbol);
            }
        } else if let Some(copy) = self.copy {
            self.expression(&call.callee)?;
            self.calls_indirectly = true;
            let opening = format!("litmus_callee({},", function_table(self.names, copy));
            self.edits.wrap(callee.clone(), &opening, ")");
        }
        self.expressions(&call.arguments)?;
        if self.names.setting == Setting::Alone {
            return Ok(());
        }
        // Only the brackets that close around the callee come before the one that opens the call.
        let mut rest = callee.end..self.edits.tokens.len();
        if let Some(opening) = rest.find(|&position| self.edits.tokens[position].is("(")) {
            let separator = if call.arguments.is_empty() { "" } else { "," };
            self.edits
                .append(opening, &format!("litmus_self{separator}"));
        }
        Ok(())
    }

    /// A call of something that `library.h` or the compiler defines.
    fn library_call(&mut self, expr: &Expr, call: &Call, name: &Name) -> Result<(), EmitError> {
        let is_atomic = ATOMIC_PREFIXES.iter().any(|own| name.starts_with(own));
        if ONLY_SIMULATED.contains(&name.as_str()) {
            return Err(refusal(expr.span, &format!("`{name}`")));
        }
        for (index, argument) in call.arguments.iter().enumerate() {
            if is_atomic && index == 0 && !name.ends_with("_fence") {
                self.accesses += 1;
                self.pointer(argument)?;
            } else {
                self.expression(argument)?;
            }
            // Braces do not hide a comma from a macro.
            let tokens = self.tokens_of(argument.id);
            if self.edits.tokens[tokens.clone()]
                .iter()
                .any(|own| own.is("{"))
            {
                self.edits.wrap(tokens, "(", ")");
            }
        }
        self.accesses += usize::from(name.starts_with("pthread_mutex_"));
        let callee = self.tokens_of(call.callee.id).start;
        if name == "pthread_mutex_lock" && self.is_folded() {
            self.edits.replace(callee, "litmus_lock_yielding");
        }
        if is_without_effect(name) {
            // What is left is its arguments and then 0, with commas between.
            self.edits.replace(callee, "");
            let result = if call.arguments.is_empty() {
                "0"
            } else {
                ", 0"
            };
            self.edits.prepend(self.tokens_of(expr.id).end - 1, result);
        }
        Ok(())
    }

    /// Edits an expression that is followed. Published tests keep pointers in variables of any type.
    fn pointer(&mut self, expr: &Expr) -> Result<(), EmitError> {
        self.expression(expr)?;
        if !self.code.findings.followed_numbers.contains(&expr.id) {
            return Ok(());
        }
        // Such an access has the type of whichever location it reaches. One that is declared as a
        // pointer does for any, since all addresses fit 32 bits.
        let types = self.program.locations.iter().map(|location| location.ty);
        let integers = types.filter(|ty| *ty != Type::POINTER).map(integer_type);
        let Ok(only_type) = integers.unique().at_most_one() else {
            let feature = "following a number as a pointer, among locations of several types";
            return Err(refusal(expr.span, feature));
        };
        let ty = only_type.unwrap_or_else(|| integer_type(Type::POINTER));
        let cast = format!("({ty} *) (long) (");
        self.edits.wrap(self.tokens_of(expr.id), &cast, ")");
        Ok(())
    }

    /// If an expression is a pointer in a test without objects, how many of the steps that a compiler
    /// takes with it make one element.
    fn steps_in_element(&self, expr: &Expr) -> Option<u32> {
        let pointers = &self.code.findings.pointers;
        let pointer = pointers.iter().find(|own| own.node == expr.id)?;
        Some(ELEMENT_BYTES / pointer.target_bytes.unwrap_or(1).clamp(1, ELEMENT_BYTES))
    }

    /// Puts an operator and a number of steps after an expression.
    fn scale(&mut self, expr: &Expr, op: char, steps: u32) {
        if steps > 1 {
            let closing = format!(") {op} {steps}L)");
            self.edits.wrap(self.tokens_of(expr.id), "((", &closing);
        }
    }

    fn infix(&mut self, expr: &Expr, op: Infix, sides: &[Expr; 2]) -> Result<(), EmitError> {
        self.expressions(sides)?;
        let [left, right] = sides;
        match (
            op,
            self.steps_in_element(left),
            self.steps_in_element(right),
        ) {
            (Infix::Add | Infix::Sub, Some(steps), None) => self.scale(right, '*', steps),
            (Infix::Add, None, Some(steps)) => self.scale(left, '*', steps),
            (Infix::Sub, Some(steps), Some(_)) => self.scale(expr, '/', steps),
            _ => {}
        }
        Ok(())
    }

    fn assignment(&mut self, expr: &Expr, assignment: &Assignment) -> Result<(), EmitError> {
        self.expression(&assignment.target)?;
        self.expression(&assignment.source)?;
        let sign = match assignment.op {
            Some(Infix::Add) => '+',
            Some(Infix::Sub) => '-',
            _ => return Ok(()),
        };
        let Some(steps) = self.steps_in_element(&assignment.target) else {
            return Ok(());
        };
        // The 1 of `++` and `--` is written nowhere, and has the tokens of the whole.
        let tokens = self.tokens_of(expr.id);
        if self.tokens_of(assignment.source.id).start != tokens.start {
            self.scale(&assignment.source, '*', steps);
            return Ok(());
        }
        let mut closing = format!(") {sign}= {steps})");
        let mut operator = tokens.start;
        if assignment.gives_old_value {
            closing += &format!(" - ({sign}{steps})");
            operator = tokens.end - 1;
        }
        self.edits.replace(operator, "");
        self.edits.wrap(tokens, "(((", &format!("{closing})"));
        Ok(())
    }
}
