//! Calls. A function of the unit is inlined, and so is a macro of a macro file.

use super::expression::resolve;
use super::lessons::{Lesson, Owner, Site};
use super::locals::{NewLocal, Tenure};
use super::scope::{Frame, Meaning, ResultPlace};
use super::{Expansion, InMacro, Lvalue, Result, ThreadLowering, Typed};
use crate::c::macros::{Macro, MacroBody};
use crate::c::types::{CType, Shape};
use crate::ir::{BinOp, Caption, Operand, StopReason, Word};
use litmuskit_c::syntax::{self, Expr, Form, Function, TypeName};
use litmuskit_format::{Name, Syntax};
use rustc_hash::FxHashMap;

/// How many calls of one function may be open at once.
const MOST_RECURSION: usize = 32;
/// The address of a unit's first function, after which the others are numbered. No small number is
/// taken for it.
pub const FIRST_FUNCTION_ADDRESS: i64 = 0x4000_0000;

/// A call of something that is neither a macro nor a function of the unit.
pub(super) struct Call<'e, 'u> {
    pub name: &'u str,
    pub site: Site,
    /// The call as it is written.
    pub written: &'u syntax::Call,
    pub arguments: &'u [Expr],
    pub in_macro: InMacro<'e, 'u>,
}

impl<'u> Call<'_, 'u> {
    /// Its arguments, of which there must be `N`.
    pub fn exactly<const N: usize>(&self) -> Result<&'u [Expr; N]> {
        let wrong_count = |_| Syntax::wrong_count(self.name, N, self.arguments.len());
        self.arguments.try_into().map_err(wrong_count)
    }

    /// The tags in braces after its name.
    pub fn tags(&self) -> Vec<&'u str> {
        self.written.tags.iter().map(Name::as_str).collect()
    }
}

fn address_of_function(position: usize) -> Word {
    Word::Int(FIRST_FUNCTION_ADDRESS + position as i64)
}

fn name_of(function: &Function) -> Name {
    function.declarator.name.clone().unwrap_or_default()
}

/// The error for a function that calls itself too often.
pub(super) fn unbounded_recursion(function: &Function) -> Syntax {
    let name = name_of(function);
    Syntax::unsupported(format!(
        "recursion without a bound: constants do not end that of `{name}` within {MOST_RECURSION} calls"
    ))
}

impl<'u> ThreadLowering<'_, 'u> {
    /// Runs `lower` with none of the names of the function in hand in sight.
    fn at_file_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let scopes = std::mem::take(&mut self.scopes);
        let frames = std::mem::take(&mut self.frames);
        let span = self.ir.span;
        let result = lower(self)?;
        self.scopes = scopes;
        self.frames = frames;
        self.ir.span = span;
        Ok(result)
    }

    /// The type of the function at a position of the unit.
    fn function_type(&mut self, position: usize) -> Result<CType> {
        if let Some(known) = self.unit.function_types.get(&position) {
            return Ok(known.clone());
        }
        let function = self.unit.functions[position];
        let ty = self.at_file_scope(|this| {
            this.ir.span = function.specifiers.span;
            let base = this.base_type(&function.specifiers)?;
            this.derived_type(base, &function.declarator)
        })?;
        self.unit.function_types.insert(position, ty.clone());
        Ok(ty)
    }

    /// A function whose name is used, other than to call it.
    pub fn function_as_object(&mut self, position: usize) -> Result<Lvalue> {
        self.unit.lessons.learn(Lesson::AddressTaken(position));
        self.unit.findings.function_values.insert(position);
        Ok(Lvalue {
            address: address_of_function(position).into(),
            ty: self.function_type(position)?,
        })
    }

    /// The function that has some address.
    pub fn function_at(&self, address: Operand) -> Option<usize> {
        let mut positions = 0..self.unit.functions.len();
        positions.find(|&position| address == address_of_function(position).into())
    }

    pub fn call(
        &mut self,
        expr: &'u Expr,
        call: &'u syntax::Call,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Typed> {
        let site = self.site(expr.id);
        let (callee, _) = resolve(&call.callee, in_macro);
        let Form::Name(syntax::Identifier { name, .. }) = &callee.form else {
            return self.call_through_pointer(site, call, in_macro);
        };
        match self.meaning(name) {
            Some(&Meaning::Function(position)) => {
                let function = self.unit.functions[position];
                let arguments = self.arguments_for(function, &call.arguments, in_macro)?;
                return self.inline(position, site, &arguments);
            }
            // A test's parameter may have the name of a primitive.
            Some(Meaning::Variable(variable))
                if matches!(variable.ty.target().shape, Shape::Function(_)) =>
            {
                return self.call_through_pointer(site, call, in_macro);
            }
            _ => {}
        }
        let macros = self.unit.macros;
        if let Some(definition) = macros.by_name.get(name) {
            return self.expand(name, definition, &call.arguments, in_macro);
        }
        self.builtin(&Call {
            name,
            site,
            written: call,
            arguments: &call.arguments,
            in_macro,
        })
    }

    /// A macro's arguments are evaluated where and as often as its body names them.
    fn expand(
        &mut self,
        name: &str,
        definition: &'u Macro,
        arguments: &'u [Expr],
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Typed> {
        if definition.parameters.len() != arguments.len() {
            return Err(Syntax::wrong_count(
                name,
                definition.parameters.len(),
                arguments.len(),
            ));
        }
        let expansion = Expansion {
            parameters: &definition.parameters,
            arguments,
            caller: in_macro,
            span: self.ir.span,
        };
        match &definition.body {
            MacroBody::Value(expr) => self.value(expr, Some(&expansion)),
            MacroBody::Effect(_) if self.frames.is_empty() => Err(not_constant()),
            MacroBody::Effect(body) => {
                self.block(body, expansion.span, Some(&expansion))?;
                Ok(Typed::VOID)
            }
        }
    }

    /// Evaluates the arguments of a call, in order.
    fn arguments_for(
        &mut self,
        function: &'u Function,
        arguments: &'u [Expr],
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Vec<Typed>> {
        let mut values = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            let mut wanted = CType::UNKNOWN;
            if let Some(parameter) = function.parameters().get(index)
                && matches!(argument.form, Form::Call(_))
            {
                wanted = self.at_file_scope(|this| this.parameter_type(parameter))?;
            }
            values.push(self.value_for(&wanted, argument, in_macro)?);
        }
        Ok(values)
    }

    /// An array or a function is passed as its address, so its length is not even worked out.
    pub fn parameter_type(&mut self, parameter: &'u TypeName) -> Result<CType> {
        self.ir.span = parameter.specifiers.span;
        let ty = self.type_name(parameter)?;
        self.ir.span = parameter.declarator.span;
        Ok(match ty.shape {
            Shape::Array(..) | Shape::Function(_) => ty.decayed(),
            _ => ty,
        })
    }

    /// A call of whichever function a pointer leads to, among those whose addresses are taken.
    fn call_through_pointer(
        &mut self,
        site: Site,
        call: &'u syntax::Call,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<Typed> {
        let pointer = self.value(&call.callee, in_macro)?;
        let Shape::Function(result_type) = pointer.ty.target().shape else {
            return Err(Syntax::invalid("only a function can be called"));
        };
        let mut arguments = Vec::new();
        for argument in &call.arguments {
            arguments.push(self.value(argument, in_macro)?);
        }
        if let Some(position) = self.function_at(pointer.operand) {
            return self.inline(position, site, &arguments);
        }
        let result = self.result_place(site, &result_type)?;
        let done = self.ir.fresh_label();
        for position in 0..self.unit.functions.len() {
            let function = self.unit.functions[position];
            let is_candidate = self.unit.lessons.has(Lesson::AddressTaken(position))
                && function.parameters().len() == arguments.len()
                && self.frames.iter().all(|frame| frame.function != position)
                && self.takes(position, &arguments, &result_type)?;
            if !is_candidate {
                continue;
            }
            let next = self.ir.fresh_label();
            let is_other =
                self.ir
                    .binary(BinOp::Ne, pointer.operand, address_of_function(position));
            self.branch(is_other, next, Some(done));
            self.inline_into(position, site, &arguments, result.clone())?;
            self.jump(done);
            self.bind(next);
        }
        self.stop_unless(pointer.operand, StopReason::NullCall);
        self.stop(StopReason::UnknownCallee, pointer.operand);
        self.bind(done);
        Ok(self.value_of_result(result))
    }

    /// Whether a function returns some type, and has a structure for a parameter just where some
    /// arguments have that one.
    fn takes(&mut self, position: usize, arguments: &[Typed], result: &CType) -> Result<bool> {
        let own_type = self.function_type(position)?;
        let mut fits = matches!(own_type.shape, Shape::Function(own) if own.shape == result.shape);
        for (parameter, argument) in self.unit.functions[position]
            .parameters()
            .iter()
            .zip(arguments)
        {
            let ty = self.at_file_scope(|this| this.parameter_type(parameter))?;
            fits &= ty.shape == argument.ty.shape || !(ty.is_record() || argument.ty.is_record());
        }
        Ok(fits)
    }

    /// A place for what a call returns.
    fn result_place(&mut self, site: Site, ty: &CType) -> Result<ResultPlace> {
        if ty.shape == Shape::Void {
            return Ok(ResultPlace::Nowhere);
        }
        if !ty.is_record() {
            let result = self.tracked_temporary(Owner { site, part: 0 });
            self.set(result, 0);
            return Ok(ResultPlace::Register(result, ty.unqualified()));
        }
        let object = self.make_local(&NewLocal {
            site,
            name: &Name::new_static("result"),
            ty,
            is_initialised: true,
            tenure: Tenure::Thread,
        })?;
        Ok(ResultPlace::Object(object))
    }

    fn value_of_result(&mut self, result: ResultPlace) -> Typed {
        match result {
            ResultPlace::Nowhere => Typed::new(0, CType::VOID),
            ResultPlace::Register(result, ty) => Typed::new(self.get(result), ty),
            ResultPlace::Object(object) => Typed::new(object.address, object.ty),
        }
    }

    /// Lowers the function at a position of the unit here, and gives what it returns.
    pub fn inline(&mut self, position: usize, site: Site, arguments: &[Typed]) -> Result<Typed> {
        let Shape::Function(result_type) = self.function_type(position)?.shape else {
            unreachable!("a function has a function's type");
        };
        let result = self.result_place(site, &result_type)?;
        self.inline_into(position, site, arguments, result.clone())?;
        Ok(self.value_of_result(result))
    }

    fn inline_into(
        &mut self,
        position: usize,
        site: Site,
        arguments: &[Typed],
        result: ResultPlace,
    ) -> Result<()> {
        let function = self.unit.functions[position];
        let parameters = function.parameters();
        if arguments.len() < parameters.len()
            || (arguments.len() > parameters.len() && !function.takes_more())
        {
            return Err(Syntax::wrong_count(
                &name_of(function),
                parameters.len(),
                arguments.len(),
            ));
        }
        if !self.is_reached() {
            return Ok(());
        }
        if self.scopes.is_empty() {
            return Err(not_constant());
        }
        let open = self
            .frames
            .iter()
            .filter(|frame| frame.function == position);
        if open.count() == MOST_RECURSION {
            return Err(unbounded_recursion(function));
        }
        self.calls += 1;
        self.run_function(position, site, result, false, |this| {
            for (parameter, argument) in parameters.iter().zip(arguments) {
                this.bind_parameter(parameter, argument.clone())?;
            }
            Ok(())
        })
    }

    /// Whether a program does anything with the value of a call. A thread need not return one.
    pub fn is_value_used(&self, call: Site) -> bool {
        self.unit.is_program && call != self.thread_site && !self.unused_calls.contains(&call.node)
    }

    /// Declares a parameter, with its value.
    pub fn bind_parameter(&mut self, parameter: &'u TypeName, value: Typed) -> Result<()> {
        let ty = self.parameter_type(parameter)?;
        let Some(name) = &parameter.declarator.name else {
            return Ok(());
        };
        let variable = self.declare_local(&NewLocal {
            site: self.site(parameter.declarator.id),
            name,
            ty: &ty,
            is_initialised: true,
            tenure: Tenure::Block,
        })?;
        self.caption(|| Caption::Place(name.clone()));
        self.initialise(&variable, value).map(drop)
    }

    /// Lowers the body of a function, once `bind_parameters` has declared those.
    pub fn run_function(
        &mut self,
        position: usize,
        call: Site,
        result: ResultPlace,
        is_observable: bool,
        bind_parameters: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let function = self.unit.functions[position];
        let span = self.ir.span;
        let temporaries = self.ir.temporaries_in_use;
        let exit = self.exit_here();
        let needs_value = !matches!(result, ResultPlace::Nowhere) && self.is_value_used(call);
        self.frames.push(Frame {
            function: position,
            context: self.unit.lessons.context_in(call),
            exit,
            result,
            is_observable,
            labels: FxHashMap::default(),
            cases: FxHashMap::default(),
            breaks: Vec::new(),
            continues: Vec::new(),
        });
        self.scoped(&function.body, function.end, |this| {
            bind_parameters(this)?;
            this.block(&function.body, function.end, None)?;
            if needs_value {
                // The function has come to its end without a `return`.
                this.ir.span = span;
                let what = format!("the result of {}", name_of(function));
                this.caption(|| Caption::Place(what.into()));
                this.stop(StopReason::UnsetVariable, 0);
            }
            Ok(())
        })?;
        self.bind(exit.label);
        let labels = self.frames.pop().into_iter().flat_map(|frame| frame.labels);
        let undefined = labels.filter(|(_, goto)| !self.ir.is_bound(goto.label));
        if let Some((name, goto)) = undefined.min_by_key(|(_, goto)| goto.first_use) {
            self.ir.span = goto.first_use;
            return Err(Syntax::unknown("label", name));
        }
        self.ir.temporaries_in_use = temporaries;
        self.ir.span = span;
        Ok(())
    }
}

fn not_constant() -> Syntax {
    Syntax::invalid("a call is no constant")
}
