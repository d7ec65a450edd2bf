//! Reads a .litmus file.

use super::{Declared, Dialect, Init, Item, Line, Test};
use crate::{Comments, Name, Place, Prop, Quantifier, Scanner, Source, Span, Syntax, SyntaxError};
use crate::{ThreadId, Value, limits};

type Result<T> = std::result::Result<T, SyntaxError>;

/// The first word of a test, which says what dialect the rest is in.
pub fn architecture_name(source: &Source) -> Result<(&str, Span)> {
    let mut text = Scanner::new(source.text(), Comments::Litmus);
    let span = text.here();
    Ok((
        text.expect_word("an architecture, such as X86 or PPC")?,
        span,
    ))
}

impl<D: Dialect> Test<D> {
    /// Reads a test whose [`architecture_name`] stands for `arch`.
    pub fn parse(arch: D, source: &Source) -> Result<Self> {
        let text = &mut Scanner::new(source.text(), Comments::Litmus);
        text.expect_word("an architecture")?;
        let mut test = Self::new(arch, name(text)?);
        test.header(text)?;
        test.initial_state(text)?;
        if arch.has_functions() {
            test.functions(text)
        } else {
            test.columns(text)
        }?;
        test.name_local_labels()?;
        test.question(text)?;
        Ok(test)
    }

    fn header(&mut self, text: &mut Scanner) -> Result<()> {
        loop {
            let mut raw = text.clone();
            if text.eat("{") {
                return Ok(());
            } else if text.peek().is_none() {
                // A comment that is never closed is only free text here, if the initial state can
                // still be found.
                let length = raw.rest().find("\n{").filter(|_| !text.at_end());
                raw.advance(length.ok_or_else(|| text.expected("the initial state, in `{ }`"))?);
                *text = raw;
            } else if text.eat("\"") {
                // Some published tests never close the quotation, which then ends with its line.
                let rest = text.rest();
                let closed = rest.find('"').filter(|&end| !rest[..end].contains("\n{"));
                self.doc.get_or_insert(
                    text.advance(closed.or(rest.find('\n')).unwrap_or(rest.len()))
                        .into(),
                );
                text.advance(closed.map_or(0, |_| 1));
            } else if let Some(key) = text.attempt(|text| text.word().filter(|_| text.eat("="))) {
                let length = text.rest().find('\n').unwrap_or(text.rest().len());
                let start = text.since(0).range().end;
                let value = text.advance(length).trim();
                check_memory_types(key, value).map_err(|error| text.since(start).error(error))?;
                self.info.push((key.into(), value.into()));
            } else {
                // Published tests have free text here, such as an alias in brackets.
                let length = text
                    .rest()
                    .find(['\n', '{', '"'])
                    .unwrap_or(text.rest().len());
                text.advance(length);
            }
        }
    }

    fn initial_state(&mut self, text: &mut Scanner) -> Result<()> {
        while !text.eat("}") {
            if !text.eat(";") {
                if self.init.len() == limits::PLACES {
                    return Err(text.here().error(Syntax::Limit {
                        what: "initial values",
                        limit: limits::PLACES,
                    }));
                }
                self.init.push(init(text)?);
                if !text.sees("}") {
                    text.expect(";")?;
                }
            }
        }
        text.eat(";");
        Ok(())
    }

    fn add_thread(&mut self, span: Span) -> Result<ThreadId> {
        if self.threads.len() == limits::THREADS {
            return Err(span.error(Syntax::Limit {
                what: "threads",
                limit: limits::THREADS,
            }));
        }
        self.threads.push(Vec::new());
        Ok(ThreadId(self.threads.len() as u16 - 1))
    }

    fn functions(&mut self, text: &mut Scanner) -> Result<()> {
        while self.threads.is_empty() || !code_ends(text) {
            let thread = self.add_thread(text.here())?;
            let start = text.start();
            let item = Item::Instruction(self.arch.parse(text, thread)?);
            self.threads[thread.index()].push(Line {
                item,
                span: text.since(start),
            });
        }
        Ok(())
    }

    fn columns(&mut self, text: &mut Scanner) -> Result<()> {
        loop {
            let thread = self.add_thread(text.here())?;
            let number = |text: &mut Scanner| text.word()?.strip_prefix(['P', 'p'])?.parse().ok();
            if text
                .attempt(|text| number(text).filter(|&found: &u16| found == thread.0))
                .is_none()
            {
                return Err(text.expected(format!("the heading `{thread}`")));
            }
            if text.sees(":") || text.sees(".") {
                return Err(text.here().error(Syntax::unsupported(
                    "annotated threads, such as fault handlers",
                )));
            }
            if !text.eat("|") {
                break;
            }
        }
        text.expect(";")?;
        while !code_ends(text) {
            if text.eat("#") {
                text.advance(text.rest().find('\n').unwrap_or(text.rest().len()));
            } else {
                self.row(text)?;
            }
        }
        Ok(())
    }

    fn row(&mut self, text: &mut Scanner) -> Result<()> {
        let count = self.threads.len();
        for column in 0..count {
            let mut span = text.until(b"|;");
            // The one `;` that ends no row is that of x86's `LOCK; INC [x]`.
            if ends_with_lock_prefix(text.slice(span)) && text.eat(";") {
                span = span.to(text.until(b"|;"));
            }
            self.cell(&mut text.within(span), ThreadId(column as u16))?;
            let (wanted, other) = if column + 1 == count {
                (";", "|")
            } else {
                ("|", ";")
            };
            if text.sees(other) {
                let rule = format!("every row must have {count} cells, one for each thread");
                return Err(text.here().error(Syntax::invalid(rule)));
            }
            text.expect(wanted)?;
        }
        Ok(())
    }

    fn cell(&mut self, text: &mut Scanner, thread: ThreadId) -> Result<()> {
        let lines = &mut self.threads[thread.index()];
        while !text.at_end() {
            let start = text.start();
            let item = match text.attempt(|text| text.dotted_word().filter(|_| text.eat(":"))) {
                Some(label) => Item::Label(label.into()),
                None => {
                    let instruction = self.arch.parse(text, thread)?;
                    if !text.at_end() {
                        return Err(text.expected("`|` or `;` after the instruction"));
                    }
                    Item::Instruction(instruction)
                }
            };
            lines.push(Line {
                item,
                span: text.since(start),
            });
            if lines.len() > limits::LINES_PER_THREAD {
                let limit = Syntax::Limit {
                    what: "lines in a thread",
                    limit: limits::LINES_PER_THREAD,
                };
                return Err(text.since(start).error(limit));
            }
        }
        Ok(())
    }

    fn question(&mut self, text: &mut Scanner) -> Result<()> {
        let mut asked = false;
        while !text.at_end() {
            if text.eat(";") {
            } else if text.eat("<<") {
                // Directions to a drawing tool of old.
                let length = text
                    .rest()
                    .find(">>")
                    .ok_or_else(|| text.expected("`>>`"))?;
                text.advance(length + 2);
            } else if text.keyword("locations") {
                self.observed_places(text)?;
            } else if self.filter.is_none() && text.keyword("filter") {
                self.filter = Some(Prop::parse(text)?);
            } else if asked && text.keyword("with") {
                expected_verdicts(text)?;
            } else if !asked && let Some(quantifier) = quantifier(text) {
                self.condition = crate::Condition {
                    quantifier,
                    prop: Prop::parse(text)?,
                };
                asked = true;
            } else if text.keyword("scopes") || text.keyword("regions") {
                return Err(text.here().error(Syntax::unsupported("scopes and regions")));
            } else {
                return Err(text.expected(if asked {
                    "the end of the test"
                } else {
                    "`exists`, `~exists` or `forall`"
                }));
            }
        }
        Ok(())
    }

    fn observed_places(&mut self, text: &mut Scanner) -> Result<()> {
        text.expect("[")?;
        while !text.eat("]") {
            if !text.eat(";") {
                let start = text.start();
                self.locations
                    .push((Place::parse(text)?, text.since(start)));
                text.eat("*");
            }
        }
        Ok(())
    }
}

/// A header may give locations types of memory, as in `MT=x:WC,y:WB`. Only write-back memory
/// follows the models, so to ignore any other would be to give a wrong verdict.
fn check_memory_types(key: &str, value: &str) -> std::result::Result<(), Syntax> {
    if !key.eq_ignore_ascii_case("MT") && !key.eq_ignore_ascii_case("MemoryType") {
        return Ok(());
    }
    let mut types = value
        .split(',')
        .filter_map(|entry| entry.rsplit_once(':'))
        .map(|(_, name)| name.trim());
    match types.find(|name| !name.eq_ignore_ascii_case("WB")) {
        Some(name) => Err(Syntax::unsupported(format!(
            "types of memory other than write-back (`{name}`)"
        ))),
        None => Ok(()),
    }
}

fn name<'a>(text: &mut Scanner<'a>) -> Result<&'a str> {
    let line = text.rest().trim_start_matches([' ', '\t']);
    let length = line
        .find(|c: char| c.is_whitespace() || c.is_control())
        .unwrap_or(line.len());
    if length == 0 {
        let start = text.since(0).end;
        return Err(Span { start, end: start }.error(Syntax::invalid(
            "the test's name must follow its architecture",
        )));
    }
    text.advance(text.rest().len() - line.len());
    let name = text.advance(length);
    Ok(name
        .strip_suffix(".litmus")
        .filter(|stem| !stem.is_empty())
        .unwrap_or(name))
}

fn init(text: &mut Scanner) -> Result<Init> {
    let start = text.start();
    let mut declared = Declared::default();
    // A word is part of the type if something else that could be named follows it.
    let starts_place = |byte: u8| byte.is_ascii_alphanumeric() || b"_*%".contains(&byte);
    while let Some(word) = text.attempt(|text| {
        text.word()
            .filter(|_| text.peek().is_some_and(starts_place))
    }) {
        declared.name = Some(
            declared
                .name
                .map_or(word.into(), |before| format!("{before} {word}").into()),
        );
    }
    while text.eat("*") {
        declared.pointer = true;
    }
    let place = match Place::parse(text)? {
        Place::Element(name, length) if declared.name.is_some() => {
            declared.length = Some(length);
            Place::Memory(name)
        }
        place => place,
    };
    let (mut value, mut spelling) = (None, None);
    if text.eat("=") {
        let wrapped = text.keyword("ATOMIC_INIT") && text.eat("(");
        if text.sees("(") {
            return Err(text.here().error(Syntax::unsupported(
                "page-table entries and other structured values",
            )));
        }
        let start = text.start();
        let parsed = Value::parse(text)?;
        let written = text.slice(text.since(start));
        if matches!(parsed, Value::Int(_))
            && written.len() > 1
            && written.trim_start_matches('-').starts_with('0')
        {
            spelling = Some(Name::from(written));
        }
        value = Some(parsed);
        if wrapped {
            text.expect(")")?;
        }
    }
    if text.sees("(") || text.sees(":") {
        return Err(text.since(start).error(Syntax::unsupported(
            "page-table entries, memory tags and code addresses",
        )));
    }
    Ok(Init {
        place,
        declared,
        value,
        spelling,
        span: text.since(start),
    })
}

fn ends_with_lock_prefix(cell: &str) -> bool {
    let Some((before, last)) = cell
        .len()
        .checked_sub(4)
        .and_then(|at| cell.split_at_checked(at))
    else {
        return false;
    };
    last.eq_ignore_ascii_case("lock") && (before.is_empty() || before.trim_end().ends_with(':'))
}

fn code_ends(text: &mut Scanner) -> bool {
    let mut ahead = text.clone();
    let word = ahead.word().unwrap_or_default();
    let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
    ["exists", "forall", "final", "locations", "filter"]
        .into_iter()
        .any(is)
        && !ahead.sees(":")
        || is("scopes")
        || is("regions")
        || text.sees("~")
        || text.sees("<<")
        || text.at_end()
}

fn quantifier(text: &mut Scanner) -> Option<Quantifier> {
    text.attempt(|text| {
        if text.eat("~") || text.keyword("not") {
            text.keyword("exists").then_some(Quantifier::NotExists)
        } else if text.keyword("exists") || text.keyword("final") {
            Some(Quantifier::Exists)
        } else {
            text.keyword("forall").then_some(Quantifier::Forall)
        }
    })
}

/// Skips the `model: quantifier;` notes that follow an old `final` condition. They ask nothing.
fn expected_verdicts(text: &mut Scanner) -> Result<()> {
    while text
        .attempt(|text| text.word().filter(|_| text.eat(":")))
        .is_some()
    {
        quantifier(text).ok_or_else(|| text.expected("`exists`, `~exists` or `forall`"))?;
        text.eat(";");
    }
    Ok(())
}
