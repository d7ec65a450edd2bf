//! What happens when every choice is made.

use super::constraints::Need;
use super::state::Search;
use super::{Axioms, Leaf, SearchFlow};
use crate::graph::Skeleton;
use crate::ids::CellId;
use crate::relation::{Bounds, Matrix, NodesWanted, Row, passes};
use crate::threads::{Extent, Term};
use crate::valuation::Unknown;
use crate::{Error, Event, EventId, Execution};
use litmuskit_arch::PAIR_TAGS;
use litmuskit_arch::ir::Word;
use litmuskit_cat::{Answer, Node, NodeId, Pair, Plan, Primitive, Question};
use litmuskit_format::Span;

fn no_value(unknown: Unknown) -> Error {
    match unknown {
        Unknown::NoValue(span) => Error::NoValue(span),
        _ => Error::NoValue(Span::default()),
    }
}

/// Numbers the values of a state that only justify themselves, as they appear in it.
pub(crate) fn number_unresolved(state: &mut [Word]) {
    let mut seen = Vec::new();
    for word in state {
        if let Word::Unresolved(id) = word {
            if !seen.contains(id) {
                seen.push(*id);
            }
            let position = seen.iter().position(|known| known == id);
            *id = position.unwrap_or(0) as u32 + 1;
        }
    }
}

impl<R: Row> Search<'_, R> {
    /// Hands the execution to the visitor, if it is one.
    #[inline(never)]
    pub(super) fn finish(&mut self) -> SearchFlow {
        if !self.job.pace.claim() {
            return Ok(());
        }
        let is_allowed = self.is_assured || (self.run_judge() && self.passes_deferred());
        if !is_allowed {
            return Ok(());
        }
        if self.judge().machine.unsettled {
            return Err(Error::Unsettled.into());
        }
        if !self.is_grounded() {
            return Ok(());
        }
        if let Some(Question::Contents(node)) = self.judge().plan.question {
            let contents = self.judge().machine.value(node).pairs();
            return self.with_choices_fixed(|this| this.answer(Answer::Contents(contents)));
        }
        for constraint in &self.constraints {
            if let Need::Value(span) = constraint.need {
                return match self.job.goal.axioms {
                    Axioms::Kept | Axioms::Sparing(_) => Err(Error::NoValue(span).into()),
                    _ => Ok(()),
                };
            }
        }
        self.job.pace.executions += 1;
        let Some(visitor) = self.job.visitor.take() else {
            unreachable!("a visitor does not search");
        };
        let flow = visitor.visit(self);
        self.job.visitor = Some(visitor);
        flow
    }

    /// Whether each relation that must lack its property does.
    fn passes_deferred(&mut self) -> bool {
        let is_prefix = self.is_prefix;
        let judge = self.judge_mut();
        for late in &judge.deferred {
            let check = &judge.plan.checks[late.index];
            // What a negated axiom demands may be in the rest of a prefix.
            if check.negated && is_prefix {
                continue;
            }
            if let Some(tape) = late.tape.clone() {
                judge.machine.run(tape);
            }
            if passes(check.test, judge.machine.value(check.node)) {
                return false;
            }
        }
        true
    }

    /// Whether no value is computed from itself.
    #[inline]
    fn is_grounded(&mut self) -> bool {
        // What was worked out on the way round a cycle does not show how that turned out.
        self.valuation.forget_fleeting();
        let mut writes = self.graph.computed.events();
        writes.all(|write| {
            self.valuation.written(&self.graph.skeleton, write) != Err(Unknown::Circular)
        })
    }

    /// Does something while the model's choices so far count as given.
    fn with_choices_fixed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let judge = self.judge();
        let points = judge.plan.choices.iter();
        let chosen = points
            .map(|point| *judge.machine.value(point.node))
            .collect();
        let outer = std::mem::replace(&mut self.chosen, chosen);
        let result = work(self);
        self.chosen = outer;
        result
    }

    /// Puts the final state in `state`.
    #[inline]
    pub(super) fn settle_state(&mut self) -> Result<(), Unknown> {
        self.state.clear();
        let skeleton = &self.graph.skeleton;
        let mut has_unresolved = false;
        for slot in 0..skeleton.program.shown() {
            if let Some(bits) = self.valuation.number_in_slot(skeleton, slot) {
                self.state
                    .push(skeleton.program.slots[slot].view(Word::Int(bits)));
                continue;
            }
            let word = self.valuation.slot(skeleton, slot)?;
            has_unresolved |= matches!(word, Word::Unresolved(_));
            self.state.push(word);
        }
        if has_unresolved {
            number_unresolved(&mut self.state);
        }
        Ok(())
    }

    /// Whether the visitor has no use for anything that lies below.
    #[inline]
    pub(super) fn is_known(&mut self) -> bool {
        let may_skip = self.job.goal.skips_known && self.demands_props;
        if !may_skip || self.judge().plan.question.is_some() || self.settle_state().is_err() {
            return false;
        }
        let judge = self.judge();
        let visitor = self.job.visitor.as_ref();
        visitor.is_some_and(|visitor| visitor.knows(&self.state, &judge.plan, &judge.flags))
    }

    /// The value of every node that the model names.
    fn all_values(&mut self) -> Result<Bounds<R>, Error> {
        let plan = self.judge().plan.clone();
        // A prefix is shown as it stands.
        let is_prefix = std::mem::replace(&mut self.is_prefix, false);
        let bounds = self.with_choices_fixed(|this| this.bounds(&plan, NodesWanted::All));
        self.is_prefix = is_prefix;
        bounds
    }

    /// What the model calls `co`, if anything.
    fn named_co(&mut self) -> Result<Option<Matrix<R>>, Error> {
        let judge = self.judge();
        let Some(binding) = judge.plan.binding("co") else {
            return Ok(None);
        };
        let node = binding.node;
        if let Node::Chosen(_) = judge.plan.nodes[node.index()] {
            return Ok(Some(*judge.machine.value(node)));
        }
        Ok(Some(*self.all_values()?.value(node)))
    }

    /// The parts of each access. It is the standard library that joins the halves of a wide pair,
    /// in the first definition of `sm`.
    fn same_access(&mut self) -> Result<Matrix<R>, Error> {
        let primitive = Primitive::SameAccess;
        let tags = &self.graph.skeleton.program.tags;
        if tags.iter().any(|tag| tag == PAIR_TAGS[0]) {
            let mut bindings = self.judge().plan.bindings.iter();
            if let Some(joined) = bindings.find(|own| own.name == primitive.name()) {
                let node = joined.node;
                return Ok(*self.all_values()?.value(node));
            }
        }
        Ok(self.graph.relation(&Node::Primitive(primitive)))
    }

    /// The order of the writes to each cell, if the model has one.
    fn coherence_order(&mut self) -> Result<Option<Matrix<R>>, Error> {
        if self.enforced.co.is_some() {
            return Ok(Some(self.co.matrix()));
        }
        self.named_co()
    }

    /// The last write to a cell, outside the waiting rounds.
    fn last_write(&self, cell: CellId, co: Option<&Matrix<R>>) -> Option<EventId> {
        let Some(co) = co else {
            return self.valuation.last(cell);
        };
        let writes = self.graph.by_cell[cell] & self.graph.writes & !self.waiting;
        (writes & !co.preimage(writes)).events().next()
    }

    fn event(&mut self, id: EventId, renumbered: &[EventId]) -> Event {
        let skeleton = &self.graph.skeleton;
        let event = skeleton.events[id];
        let thread = skeleton.thread(id);
        let action = skeleton.action(id);
        let step = thread
            .zip(action)
            .map(|(thread, action)| &skeleton.program.threads[thread.index()].steps[action.step]);
        let mut read = None;
        if event.kind.reads() {
            read = self.valuation.read(skeleton, id).ok();
        }
        Event {
            kind: event.kind,
            thread,
            extent: event.cell.map(|cell| skeleton.memory.cells[cell]),
            life_of: action.and_then(|action| action.life_of),
            read,
            written: self.valuation.written(skeleton, id).ok(),
            source: self.valuation.source(id).map(|write| renumbered[write]),
            tags: action.map(|action| action.tags).unwrap_or_default(),
            step: action.map_or(0, |action| action.step),
            line: step.map_or(0, |step| step.line),
            span: step.map(|step| step.span).unwrap_or_default(),
        }
    }
}

impl<R: Row> Leaf for Search<'_, R> {
    fn state(&mut self) -> Result<&[Word], Error> {
        self.settle_state().map_err(no_value)?;
        Ok(&self.state)
    }

    fn value(&mut self, term: Term) -> Result<Word, Error> {
        let value = self.valuation.term(&self.graph.skeleton, term);
        value.map_err(no_value)
    }

    fn final_value(&mut self, extent: Extent) -> Result<Option<Word>, Error> {
        let co = self.coherence_order()?;
        let memory = self.job.memory;
        let cells = memory.cells_within(extent);
        let bytes: u32 = cells.iter().map(|cell| memory.cells[cell].bytes).sum();
        if bytes != extent.bytes {
            return Ok(None);
        }
        let lasts: Vec<_> = cells
            .iter()
            .map(|cell| self.last_write(cell, co.as_ref()))
            .collect();
        let mut lasts = lasts.into_iter();
        let graph = &self.graph;
        let value =
            self.valuation.join(
                &graph.skeleton,
                extent,
                cells,
                |valuation, cell| match lasts.next().flatten() {
                    Some(last) => valuation.written(&graph.skeleton, last),
                    None if (graph.by_cell[cell] & graph.writes & !graph.initial).is_none() => {
                        let initial = memory.initial(graph.skeleton.program, cell);
                        initial.ok_or(Unknown::Pending)
                    }
                    None => Err(Unknown::Pending),
                },
            );
        Ok(value.ok())
    }

    fn passes_filter(&mut self) -> Option<bool> {
        match &self.job.study.program.filter {
            Some(filter) => self.decide(filter).holds,
            None => Some(true),
        }
    }

    fn waits_on_last_writes(&mut self) -> Result<bool, Error> {
        // The search has seen to that, unless the model's order is one that it does not know.
        if self.enforced.co.is_some() {
            return Ok(true);
        }
        let co = self.named_co()?;
        let mut reads = (self.waiting & self.graph.reads).events();
        Ok(reads.all(|read| {
            let cell = self.graph.skeleton.events[read].cell;
            cell.is_none_or(|cell| self.last_write(cell, co.as_ref()) == self.valuation.last(cell))
        }))
    }

    fn weight(&self) -> u64 {
        self.weight
    }

    fn plan(&self) -> &Plan {
        &self.judge().plan
    }

    fn skeleton(&self) -> &Skeleton<'_> {
        &self.graph.skeleton
    }

    fn source(&self, event: EventId) -> Option<EventId> {
        self.valuation.source(event)
    }

    fn flags(&self) -> &[usize] {
        &self.judge().flags
    }

    fn raises(&mut self, flag: usize) -> bool {
        let judge = self.judge_mut();
        let late = &judge.flag_checks[flag];
        let Some(tape) = late.tape.clone() else {
            return true;
        };
        let check = &judge.plan.checks[late.index];
        judge.machine.run(tape);
        passes(check.test, judge.machine.value(check.node)) != check.negated
    }

    fn flagged(&mut self, flag: usize) -> Vec<Pair> {
        if !self.raises(flag) {
            return Vec::new();
        }
        let judge = self.judge();
        let node = judge.plan.checks[judge.flags[flag]].node;
        judge.machine.value(node).pairs()
    }

    fn is_sc(&mut self) -> Result<bool, Error> {
        let co = self.named_co()?;
        let co = co.ok_or_else(|| Error::Undefined("co".into()))?;
        let same_access = self.same_access()?;
        let relation = |primitive| self.graph.relation(&Node::Primitive(primitive));
        let mut rf = Matrix::EMPTY;
        for read in self.assigned.events() {
            rf[read] = R::of(self.valuation.source(read));
        }
        let fr = rf.inverse().sequence(&co);
        let fr = fr.difference(&relation(Primitive::Identity));
        let communication = rf.union(&co).union(&fr);
        let between_accesses = communication.sequence(&same_access);
        let all = relation(Primitive::ProgramOrder).union(&between_accesses);
        Ok(all.is_acyclic())
    }

    fn execution(&mut self) -> Result<Execution, Error> {
        let bounds = self.all_values()?;
        let plan = self.judge().plan.clone();
        let order = self.graph.skeleton.in_reading_order();
        let renumbered = renumbering(&order);
        let mut relations = Vec::with_capacity(plan.nodes.len());
        for node in (0..plan.nodes.len() as u32).map(NodeId) {
            let mut pairs = bounds.value(node).pairs();
            for (from, to) in &mut pairs {
                *from = renumbered[EventId(*from)].0;
                *to = renumbered[EventId(*to)].0;
            }
            pairs.sort_unstable();
            relations.push(pairs);
        }
        let events = order
            .iter()
            .map(|&id| self.event(id, &renumbered))
            .collect();
        let has_state = self.graph.skeleton.is_finished() && self.settle_state().is_ok();
        let state = if has_state {
            self.state.clone()
        } else {
            Vec::new()
        };
        Ok(Execution {
            events,
            state,
            plan,
            relations,
        })
    }
}

/// For each event, its position in some order of them all.
pub(crate) fn renumbering(order: &[EventId]) -> Vec<EventId> {
    let mut positions = vec![EventId(0); order.len()];
    for (position, &event) in order.iter().enumerate() {
        positions[event] = EventId::new(position);
    }
    positions
}
