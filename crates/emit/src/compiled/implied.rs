//! The locations that a function names though only the initial state, or the parameter of some
//! thread, declares them. Each gets a *carrier*: a pointer that is declared to have its type.

use itertools::Itertools;
use litmuskit_c::syntax::TypeName;
use litmuskit_format::{Init, Name, Place, ThreadId};

use super::edits::Edits;
use super::shared::SharedNames;
use super::text::CText;

/// What gives such a location its type.
enum Implication<'a> {
    Init(&'a Init),
    Parameter(&'a TypeName),
}

impl<'a> SharedNames<'a> {
    /// The name of a location's carrier, if it is implied.
    pub fn implied_carrier(&self, name: &Name) -> Option<String> {
        self.implication(name)?;
        Some(format!("litmus_{}_type_{name}", self.id))
    }

    /// As in the lowering, the initial state counts first, and then the first parameter.
    fn implication(&self, name: &Name) -> Option<Implication<'a>> {
        let place = Place::Memory(name.clone());
        let mut entries = self.test.init.iter();
        if let Some(init) = entries.find(|own| own.place == place && own.declared.name.is_some()) {
            return Some(Implication::Init(init));
        }
        let threads = (0..).map(ThreadId).take(self.test.threads.len());
        let positions = threads.filter_map(|thread| self.function_named(&thread.to_string()));
        let mut parameters = positions.flat_map(|own| self.functions[own].function.parameters());
        let parameter = parameters.find(|own| own.declarator.name.as_ref() == Some(name))?;
        Some(Implication::Parameter(parameter))
    }
}

/// Declares the carrier of an implied location.
pub fn declare_carrier(names: &SharedNames, edits: &Edits, name: &Name, out: &mut CText) {
    let Some((implication, carrier)) = names.implication(name).zip(names.implied_carrier(name))
    else {
        return;
    };
    match implication {
        Implication::Init(init) => {
            let words = init.declared.name.iter().flat_map(|own| own.split(' '));
            let mut ty = words.map(|word| names.spelling(word)).join(" ");
            if init.declared.pointer {
                ty += " *";
            }
            let length = match init.declared.length {
                Some(length) => format!("[{length}]"),
                None => String::new(),
            };
            out.add_lines(&format!("extern {ty} (*{carrier}){length};"), None);
        }
        Implication::Parameter(parameter) => {
            let extents = &names.unit.extents;
            let tokens = extents.of(parameter.id);
            let mut edits = edits.clone();
            // The first parameter of a function has `litmus_self` before it.
            edits.clear_before(tokens.start);
            edits.replace(extents.of(parameter.declarator.id).start, carrier);
            edits.wrap(tokens.clone(), "extern", ";");
            out.add_code(&edits.apply(tokens), None);
        }
    }
}
