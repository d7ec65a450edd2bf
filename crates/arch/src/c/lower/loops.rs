//! The meaning of loops. One that starts threads or makes objects has its rounds written out, if the
//! thread's own constants say how many there are.

use super::lessons::{Lesson, Site};
use super::scope::Exit;
use super::statement::has_label;
use super::{InMacro, Result, ThreadLowering};
use litmuskit_c::syntax::{Expr, Label, Loop, Statement};

/// How many rounds of one loop are written out.
const MOST_UNROLLED: usize = 64;

/// A loop that is being lowered.
#[derive(Clone, Copy)]
pub(super) struct OpenLoop {
    pub site: Site,
    pub is_unrolled: bool,
}

impl<'u> ThreadLowering<'_, 'u> {
    /// Has the loops that are open written out from the next pass on, where that can be done.
    pub fn ask_to_unroll(&mut self) {
        if !self.is_reached() {
            return;
        }
        for open in &self.loops {
            self.unit.lessons.learn(Lesson::Unroll(open.site));
        }
    }

    pub fn loop_statement(
        &mut self,
        statement: &'u Statement,
        repeated: &'u Loop,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<()> {
        let site = self.site(statement.id);
        let lessons = &mut *self.unit.lessons;
        let is_wanted = lessons.has(Lesson::Unroll(site));
        // A label can be in only one place.
        if is_wanted && has_label(&repeated.body, &|label| matches!(label, Label::Named(_))) {
            lessons.learn(Lesson::StaysRolled(site));
        }
        let can_unroll = !lessons.has(Lesson::StaysRolled(site));
        let is_unrolled = is_wanted && can_unroll;
        let span = self.ir.span;
        let end = self.exit_here();
        self.loops.push(OpenLoop { site, is_unrolled });
        self.frame().breaks.push(end);

        if is_unrolled {
            if !self.unroll(repeated, end, in_macro)? {
                self.unit.lessons.learn(Lesson::StaysRolled(site));
            }
        } else {
            let head = self.ir.fresh_label();
            self.bind_head(head, site, can_unroll);
            self.round(repeated, end, in_macro)?;
            self.ir.span = span;
            self.jump(head);
        }
        self.frame().breaks.pop();
        self.loops.pop();
        self.bind(end.label);
        Ok(())
    }

    /// Writes out rounds until no further one can be reached, and says whether it got that far.
    fn unroll(&mut self, repeated: &'u Loop, end: Exit, in_macro: InMacro<'_, 'u>) -> Result<bool> {
        for _ in 0..=MOST_UNROLLED {
            let before = self.constants();
            let temporaries = self.ir.temporaries_in_use;
            let is_decided = self.round(repeated, end, in_macro)?;
            self.ir.temporaries_in_use = temporaries;
            if !self.is_reached() {
                return Ok(true);
            }
            if !is_decided || self.constants() == before {
                break;
            }
        }
        Ok(false)
    }

    /// Lowers one round, and says whether its test was a constant.
    fn round(&mut self, repeated: &'u Loop, end: Exit, in_macro: InMacro<'_, 'u>) -> Result<bool> {
        let mut is_decided = self.leave_unless(repeated.test_before.as_ref(), end, in_macro)?;
        let next_round = self.exit_here();
        self.frame().continues.push(next_round);
        self.statement(&repeated.body, in_macro)?;
        self.frame().continues.pop();

        self.bind(next_round.label);
        if let Some(step) = &repeated.step {
            self.discard(step, in_macro)?;
        }
        is_decided &= self.leave_unless(repeated.test_after.as_ref(), end, in_macro)?;
        Ok(is_decided)
    }

    /// Goes to the end of a loop if its `test` is 0, and says whether that is a constant.
    fn leave_unless(
        &mut self,
        test: Option<&'u Expr>,
        end: Exit,
        in_macro: InMacro<'_, 'u>,
    ) -> Result<bool> {
        let Some(test) = test else {
            return Ok(true);
        };
        let value = self.test(test, in_macro)?;
        self.branch_unless(&value, end.label, Some(end.label));
        Ok(value.operand.constant().is_some())
    }
}
