//! What happens when every choice is made.

use super::candidates::Candidates;
use super::descend::Descent;
use super::{Axioms, Leaf, SearchFlow};
use crate::paths::Term;
use crate::relation::{Bounds, Inputs, Matrix, NodesWanted, Row, passes};
use crate::skeleton::Skeleton;
use crate::valuation::Unknown;
use crate::{Error, Event, EventId, Execution};
use litmuskit_arch::ir::Word;
use litmuskit_cat::{Answer, Node, Pair, Plan, Primitive, Question};
use litmuskit_format::Span;

fn no_value(unknown: Unknown) -> Error {
    Error::NoValue(if let Unknown::NoValue(span) = unknown {
        span
    } else {
        Span::default()
    })
}

impl<'s, R: Row> Descent<'s, '_, R> {
    /// Hands the execution to the visitor, if it is one.
    pub(super) fn finish(&mut self) -> SearchFlow {
        let on_paths = self.valuation.on_paths();
        let mut props = self.job.goal.props(self.job.skeleton.program);
        if on_paths == Ok(false)
            || props.any(|prop| self.valuation.decide(prop) == Some(false))
            || !self.machine.run(self.pruning.clone())
        {
            return Ok(());
        }
        for (check, tape) in &self.deferred {
            self.machine.run(tape.clone());
            if passes(check.test, self.machine.value(check.node)) {
                return Ok(());
            }
        }
        if self.machine.unsettled {
            return Err(Error::Unsettled.into());
        }
        if self.has_flow && !self.valuation.is_grounded() {
            return Ok(());
        }
        if let Some(Question::Contents(node)) = self.plan.question {
            let (fixed, contents) = (self.fixed(), self.machine.value(node).pairs());
            // This leaf is in this thread's share, and so is all that follows from it.
            let share = std::mem::replace(&mut self.job.pace.share, super::Share::WHOLE);
            let flow = self
                .job
                .go_on(&fixed, self.answers, Answer::Contents(contents));
            self.job.pace.share = share;
            return flow;
        }
        if let Err(span) = on_paths {
            return if self.job.goal.axioms == Axioms::Kept {
                Err(Error::NoValue(span).into())
            } else {
                Ok(())
            };
        }
        let visitor = self
            .job
            .visitor
            .take()
            .unwrap_or_else(|| unreachable!("a visitor does not search"));
        let flow = visitor.visit(self);
        self.job.visitor = Some(visitor);
        flow
    }

    /// Puts the final state in `state`. Values that only justify themselves are numbered as they
    /// appear.
    pub(super) fn settle_state(&mut self) -> Result<(), Unknown> {
        self.state.clear();
        let mut unresolved = Vec::new();
        for slot in 0..self.job.skeleton.program.shown() {
            let word = match self.valuation.slot(slot)? {
                Word::Unresolved(id) => {
                    let number = unresolved
                        .iter()
                        .position(|&known| known == id)
                        .unwrap_or(unresolved.len());
                    if number == unresolved.len() {
                        unresolved.push(id);
                    }
                    Word::Unresolved(number as u32 + 1)
                }
                word => word,
            };
            self.state.push(word);
        }
        Ok(())
    }

    /// The candidates that leave only this execution.
    fn fixed(&self) -> Candidates<'s, R> {
        let mut fixed = self.candidates.clone();
        for (read, writes) in &mut fixed.reads {
            *writes = R::of(self.valuation.source(*read));
        }
        for (cell, writes) in &mut fixed.lasts {
            *writes = R::of(self.valuation.last(*cell));
        }
        fixed.chosen = self
            .plan
            .choices
            .iter()
            .map(|point| *self.machine.value(point.node))
            .collect();
        fixed
    }

    fn event(&mut self, index: EventId) -> Event {
        let skeleton = self.job.skeleton;
        let event = skeleton.events[index];
        let step = event.origin.map(|origin| {
            &skeleton.program.threads[origin.thread.index()].steps[origin.action.step]
        });
        Event {
            kind: event.kind,
            thread: skeleton.thread(index),
            extent: event.cell.map(|cell| skeleton.memory.cells[cell]),
            read: event
                .kind
                .reads()
                .then(|| self.valuation.read(index).ok())
                .flatten(),
            written: event
                .kind
                .writes()
                .then(|| self.valuation.written(index).ok())
                .flatten(),
            source: self.valuation.source(index),
            tags: event.action().map(|action| action.tags).unwrap_or_default(),
            step: event.action().map_or(0, |action| action.step),
            line: step.map_or(0, |step| step.line),
            span: step.map(|step| step.span).unwrap_or_default(),
        }
    }
}

impl<R: Row> Leaf for Descent<'_, '_, R> {
    fn state(&mut self) -> Result<&[Word], Error> {
        self.settle_state().map_err(no_value)?;
        Ok(&self.state)
    }

    fn value(&mut self, term: Term) -> Result<Word, Error> {
        self.valuation.term(term).map_err(no_value)
    }

    fn plan(&self) -> &Plan {
        self.plan
    }

    fn skeleton(&self) -> &Skeleton<'_> {
        self.job.skeleton
    }

    fn source(&self, event: EventId) -> Option<EventId> {
        self.valuation.source(event)
    }

    fn flags(&self) -> &[usize] {
        &self.flags
    }

    fn raises(&mut self, flag: usize) -> bool {
        let check = &self.plan.checks[self.flags[flag]];
        self.flag_tapes[flag].clone().is_none_or(|tape| {
            self.machine.run(tape);
            passes(check.test, self.machine.value(check.node)) != check.negated
        })
    }

    fn flagged(&mut self, flag: usize) -> Vec<Pair> {
        let node = self.plan.checks[self.flags[flag]].node;
        if self.raises(flag) {
            self.machine.value(node).pairs()
        } else {
            Vec::new()
        }
    }

    fn is_sc(&mut self) -> Result<bool, Error> {
        let node = self
            .plan
            .binding("co")
            .ok_or_else(|| Error::Undefined("co".into()))?
            .node;
        let fixed = self.fixed();
        let co = match self.plan.nodes[node.index()] {
            Node::Chosen(_) => *self.machine.value(node),
            _ => *Bounds::of(self.plan, &fixed, NodesWanted::All)?.value(node),
        };
        let [po, rf, same, id] = [
            Primitive::ProgramOrder,
            Primitive::ReadsFrom,
            Primitive::SameAccess,
            Primitive::Identity,
        ]
        .map(|primitive| fixed.leaf(&Node::Primitive(primitive)).upper);
        let communication = rf
            .union(&co)
            .union(&rf.inverse().sequence(&co).difference(&id));
        Ok(Matrix::is_acyclic(
            &po.union(&communication.sequence(&same)),
        ))
    }

    fn execution(&mut self) -> Result<Execution, Error> {
        let fixed = self.fixed();
        let bounds = Bounds::of(self.plan, &fixed, NodesWanted::All)?;
        let relations = (0..self.plan.nodes.len() as u32)
            .map(|node| bounds.value(litmuskit_cat::NodeId(node)).pairs())
            .collect();
        let events = self
            .job
            .skeleton
            .event_ids()
            .map(|index| self.event(index))
            .collect();
        let state = self
            .settle_state()
            .map(|()| self.state.clone())
            .unwrap_or_default();
        Ok(Execution {
            events,
            state,
            plan: self.plan.clone(),
            relations,
        })
    }
}
