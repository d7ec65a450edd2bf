//! Reads a .litmus file.

use super::{Declared, Dialect, Directive, Init, Line, LineItem, Test};
use crate::{Comments, Name, Place, Prop, Quantifier, Scanner, Source, Span, Syntax, SyntaxError};
use crate::{Condition, ThreadId, Value, limits};

type Result<T> = std::result::Result<T, SyntaxError>;

/// What errors say that a quantifier looks like.
pub(crate) const QUANTIFIERS: &str = "`exists`, `~exists` or `forall`";

/// The first word of a test, which says what dialect the rest is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArchitectureName<'a> {
    /// The word.
    pub name: &'a str,
    /// Where it is.
    pub span: Span,
}

/// Reads only the first word of a test.
pub fn architecture_name(source: &Source) -> Result<ArchitectureName<'_>> {
    let mut text = Scanner::new(source.text(), Comments::Litmus);
    let span = text.here();
    let name = text.expect_word("an architecture, such as X86 or PPC")?;
    Ok(ArchitectureName { name, span })
}

/// Reads only the name of a test.
pub fn name_of_test(source: &Source) -> Result<&str> {
    let mut text = Scanner::new(source.text(), Comments::Litmus);
    text.expect_word("an architecture")?;
    test_name(&mut text)
}

impl<D: Dialect> Test<D> {
    /// Reads a test whose [`architecture_name`] stands for `arch`.
    pub fn parse(arch: D, source: &Source) -> Result<Self> {
        let text = &mut Scanner::new(source.text(), Comments::Litmus);
        text.expect_word("an architecture")?;
        let name = test_name(text)?;
        let mut test = Self::new(arch, name);
        test.read_header(text)?;
        test.read_initial_state(text)?;
        if arch.has_functions() {
            test.read_functions(text)?;
        } else {
            test.read_table(text)?;
        }
        test.name_local_labels()?;
        test.read_question(text)?;
        test.label_offsets()?;
        Ok(test)
    }

    /// Reads what is between the test's name and its initial state, and the `{` that starts that.
    fn read_header(&mut self, text: &mut Scanner) -> Result<()> {
        loop {
            let before_blanks = text.clone();
            if text.eat("{") {
                return Ok(());
            } else if text.peek().is_none() {
                recover_from_unclosed_comment(text, before_blanks)?;
            } else if self.arch.has_functions() && starts_directive(text.rest()) {
                self.directives.push(directive(text));
            } else if text.eat("\"") {
                let quoted = rest_of_quotation(text);
                self.doc.get_or_insert(quoted.into());
            } else if let Some(key) = text.word_before("=") {
                let start = text.last_end();
                let value = text.rest_of_line().trim();
                check_memory_types(key, value).map_err(|error| text.since(start).error(error))?;
                self.info.push((key.into(), value.into()));
            } else {
                // Published tests have free text here, such as an alias in brackets.
                let rest = text.rest();
                let length = rest.find(['\n', '{', '"']).unwrap_or(rest.len());
                text.advance(length);
            }
        }
    }

    /// Reads the entries of the initial state, and the `}` that ends it.
    fn read_initial_state(&mut self, text: &mut Scanner) -> Result<()> {
        while !text.eat("}") {
            if text.eat(";") {
                continue;
            }
            if self.init.len() == limits::PLACES {
                return Err(text.here().error(Syntax::Limit {
                    what: "initial values",
                    limit: limits::PLACES,
                }));
            }
            self.init.push(initial_entry(text)?);
            if !text.sees("}") {
                text.expect(";")?;
            }
        }
        text.eat(";");
        Ok(())
    }

    /// Adds a thread with no code yet. If that makes too many, the error points to `span`.
    fn add_thread(&mut self, span: Span) -> Result<ThreadId> {
        if self.threads.len() == limits::THREADS {
            return Err(span.error(Syntax::Limit {
                what: "threads",
                limit: limits::THREADS,
            }));
        }
        let thread = ThreadId(self.threads.len() as u16);
        self.threads.push(Vec::new());
        Ok(thread)
    }

    /// Reads threads that are functions, one after another.
    fn read_functions(&mut self, text: &mut Scanner) -> Result<()> {
        while self.threads.is_empty() || !code_ends(text) {
            let thread = self.add_thread(text.here())?;
            let start = text.start();
            let item = LineItem::Instruction(self.arch.parse(text, thread)?);
            self.threads[thread.index()].push(Line {
                item,
                span: text.since(start),
            });
        }
        Ok(())
    }

    /// Reads threads that are the columns of a table.
    fn read_table(&mut self, text: &mut Scanner) -> Result<()> {
        loop {
            let thread = self.add_thread(text.here())?;
            expect_heading(text, thread)?;
            if !text.eat("|") {
                break;
            }
        }
        text.expect(";")?;
        while !code_ends(text) {
            // A line that starts with `#` is a comment. Elsewhere, `#` can be part of an
            // instruction.
            if text.eat("#") {
                text.rest_of_line();
            } else {
                self.read_row(text)?;
            }
        }
        Ok(())
    }

    fn read_row(&mut self, text: &mut Scanner) -> Result<()> {
        let count = self.threads.len();
        for column in 0..count {
            let mut span = text.until(b"|;");
            // The one `;` that ends no row is that of x86's `LOCK; INC [x]`.
            if ends_with_lock_prefix(text.slice(span)) && text.eat(";") {
                let locked_instruction = text.until(b"|;");
                span = span.to(locked_instruction);
            }
            self.read_cell(&mut text.within(span), ThreadId(column as u16))?;
            let is_last = column + 1 == count;
            let (separator, wrong_separator) = if is_last { (";", "|") } else { ("|", ";") };
            if text.sees(wrong_separator) {
                let rule = format!("every row must have {count} cells, one for each thread");
                return Err(text.here().error(Syntax::invalid(rule)));
            }
            text.expect(separator)?;
        }
        Ok(())
    }

    /// Reads any labels and at most one instruction, from a scanner that sees only their cell.
    fn read_cell(&mut self, text: &mut Scanner, thread: ThreadId) -> Result<()> {
        let lines = &mut self.threads[thread.index()];
        while !text.at_end() {
            let start = text.start();
            let item = match text.attempt(label_definition) {
                Some(label) => LineItem::Label(label.into()),
                None => {
                    let instruction = self.arch.parse(text, thread)?;
                    if !text.at_end() {
                        return Err(text.expected("`|` or `;` after the instruction"));
                    }
                    LineItem::Instruction(instruction)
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

    /// Reads all that follows the code: the condition, and perhaps a filter and places to show.
    fn read_question(&mut self, text: &mut Scanner) -> Result<()> {
        let mut has_condition = false;
        while !text.at_end() {
            if text.eat(";") {
                continue;
            }
            if text.eat("<<") {
                skip_drawing_directions(text)?;
            } else if text.keyword("locations") {
                self.read_locations(text)?;
            } else if self.filter.is_none() && text.keyword("filter") {
                self.filter = Some(Prop::parse(text)?);
            } else if has_condition && text.keyword("with") {
                skip_expected_verdicts(text)?;
            } else if !has_condition && let Some(quantifier) = quantifier(text) {
                let prop = Prop::parse(text)?;
                self.condition = Condition { quantifier, prop };
                has_condition = true;
            } else if text.keyword("scopes") || text.keyword("regions") {
                return Err(text.unsupported("scopes and regions"));
            } else if has_condition {
                return Err(text.expected("the end of the test"));
            } else {
                return Err(text.expected(QUANTIFIERS));
            }
        }
        Ok(())
    }

    /// Reads the list after `locations`.
    fn read_locations(&mut self, text: &mut Scanner) -> Result<()> {
        text.expect("[")?;
        while !text.eat("]") {
            if text.eat(";") {
                continue;
            }
            let start = text.start();
            let place = Place::parse(text)?;
            self.locations.push((place, text.since(start)));
            // A star after a place changes nothing.
            text.eat("*");
        }
        Ok(())
    }
}

/// Deals with a header that seems to end before any initial state. If that is because of a comment
/// that is never closed, the comment is free text, up to a line that starts with `{`.
/// `before_blanks` is the scanner as it was before it met the comment.
fn recover_from_unclosed_comment<'a>(
    text: &mut Scanner<'a>,
    before_blanks: Scanner<'a>,
) -> Result<()> {
    if !text.at_end()
        && let Some(length) = before_blanks.rest().find("\n{")
    {
        *text = before_blanks;
        text.advance(length);
        return Ok(());
    }
    Err(text.expected("the initial state, in `{ }`"))
}

/// Whether a text starts with a line for C's preprocessor. Any other after a `#` is free text.
fn starts_directive(text: &str) -> bool {
    const NAMES: [&str; 9] = [
        "define", "undef", "include", "if", "ifdef", "ifndef", "elif", "else", "endif",
    ];
    let mut words = text.split(|next: char| !next.is_ascii_alphabetic()).skip(1);
    text.starts_with('#') && words.next().is_some_and(|word| NAMES.contains(&word))
}

/// Reads such a line, and each that a backslash joins to it.
fn directive(text: &mut Scanner) -> Directive {
    let start = text.start();
    while text.rest_of_line().ends_with('\\') && !text.rest().is_empty() {
        text.advance(1);
    }
    let span = text.since(start);
    let text = text.slice(span).trim_end().to_owned();
    Directive { text, span }
}

/// Reads a quotation whose opening `"` has been read, and gives what is in it.
fn rest_of_quotation<'a>(text: &mut Scanner<'a>) -> &'a str {
    // Some published tests never close the quotation, which then ends with its line. A `"` after
    // the start of the initial state does not close it.
    let rest = text.rest();
    match rest.find('"') {
        Some(length) if !rest[..length].contains("\n{") => {
            let quoted = text.advance(length);
            text.advance("\"".len());
            quoted
        }
        _ => text.rest_of_line(),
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
        Some(name) => {
            let feature = format!("types of memory other than write-back (`{name}`)");
            Err(Syntax::unsupported(feature))
        }
        None => Ok(()),
    }
}

/// Reads the test's name, which is the next run of anything but blanks on the same line.
fn test_name<'a>(text: &mut Scanner<'a>) -> Result<&'a str> {
    let trimmed = text.rest().trim_start_matches([' ', '\t']);
    let blank_length = text.rest().len() - trimmed.len();
    let ends_name = |next: char| next.is_whitespace() || next.is_control();
    let length = trimmed.find(ends_name).unwrap_or(trimmed.len());
    if length == 0 {
        let end = text.last_end();
        let rule = "the test's name must follow its architecture";
        return Err(Span::new(end..end).error(Syntax::invalid(rule)));
    }
    text.advance(blank_length);
    let name = text.advance(length);
    match name.strip_suffix(".litmus") {
        Some(stem) if !stem.is_empty() => Ok(stem),
        _ => Ok(name),
    }
}

/// Reads one entry of the initial state, such as `x=1`, `int *1:r0=x` or `uint64_t t[2]`.
fn initial_entry(text: &mut Scanner) -> Result<Init> {
    let start = text.start();
    let mut declared = declared_type(text);
    let place = match Place::parse(text)? {
        // After a type, `t[2]` declares an array and names no element.
        Place::Element(name, length) if declared.name.is_some() => {
            declared.length = Some(length);
            Place::Memory(name)
        }
        place => place,
    };
    let mut init = Init {
        place,
        declared,
        value: None,
        spelling: None,
        span: Span::default(),
    };
    if text.eat("=") {
        read_initial_value(text, &mut init)?;
    }
    if text.sees("(") || text.sees(":") {
        let feature = "page-table entries, memory tags and code addresses";
        return Err(text.since(start).error(Syntax::unsupported(feature)));
    }
    init.span = text.since(start);
    Ok(init)
}

/// Reads the words and stars of the type before a place, if it has one.
fn declared_type(text: &mut Scanner) -> Declared {
    let mut declared = Declared::default();
    while let Some(word) = text.attempt(type_word) {
        declared.name = match declared.name {
            Some(before) => Some(format!("{before} {word}").into()),
            None => Some(word.into()),
        };
    }
    while text.eat("*") {
        declared.pointer = true;
    }
    declared
}

/// Reads a word that is part of a type, which it is if a place or a star may follow it.
fn type_word<'a>(text: &mut Scanner<'a>) -> Option<&'a str> {
    let word = text.word()?;
    let next = text.peek()?;
    let more_follows = next.is_ascii_alphanumeric() || b"_*%".contains(&next);
    more_follows.then_some(word)
}

/// Reads what follows the `=` of an entry, and gives `init` that value and its spelling.
fn read_initial_value(text: &mut Scanner, init: &mut Init) -> Result<()> {
    let is_wrapped = text.keyword("ATOMIC_INIT") && text.eat("(");
    if text.sees("(") {
        return Err(text.unsupported("page-table entries and other structured values"));
    }
    let start = text.start();
    let value = Value::parse(text)?;
    let written = text.slice(text.since(start));
    // That is how `0x10`, `0b1` and `007` start, but not a plain decimal number other than `0`.
    let has_leading_zero = written.len() > 1 && written.trim_start_matches('-').starts_with('0');
    if matches!(value, Value::Int(_)) && has_leading_zero {
        init.spelling = Some(Name::from(written));
    }
    init.value = Some(value);
    if is_wrapped {
        text.expect(")")?;
    }
    Ok(())
}

/// Reads the heading of a thread's column, such as `P0`.
fn expect_heading(text: &mut Scanner, thread: ThreadId) -> Result<()> {
    let mut ahead = text.clone();
    let digits = ahead.word().and_then(|word| word.strip_prefix(['P', 'p']));
    let number = digits.and_then(|digits| digits.parse().ok());
    if number != Some(thread.0) {
        return Err(text.expected(format!("the heading `{thread}`")));
    }
    *text = ahead;
    if text.sees(":") || text.sees(".") {
        return Err(text.unsupported("annotated threads, such as fault handlers"));
    }
    Ok(())
}

/// Reads `name:`, and gives the name.
fn label_definition<'a>(text: &mut Scanner<'a>) -> Option<&'a str> {
    let name = text.dotted_word()?;
    text.eat(":").then_some(name)
}

/// Whether a cell so far is only `LOCK`, perhaps after labels.
fn ends_with_lock_prefix(cell: &str) -> bool {
    let last_start = cell.len().saturating_sub("lock".len());
    let Some((before, last)) = cell.split_at_checked(last_start) else {
        return false;
    };
    last.eq_ignore_ascii_case("lock") && (before.is_empty() || before.trim_end().ends_with(':'))
}

/// Whether what comes next is no longer code.
fn code_ends(text: &mut Scanner) -> bool {
    let mut ahead = text.clone();
    let word = ahead.word().unwrap_or_default();
    let is_word = |keyword: &str| word.eq_ignore_ascii_case(keyword);
    let keywords = ["exists", "forall", "final", "locations", "filter"];
    // With a colon after it, such a word is a label.
    let starts_question = keywords.into_iter().any(is_word) && !ahead.sees(":");
    let starts_scopes = is_word("scopes") || is_word("regions");
    starts_question || starts_scopes || text.sees("~") || text.sees("<<") || text.at_end()
}

/// Reads a quantifier, if one comes next.
pub(crate) fn quantifier(text: &mut Scanner) -> Option<Quantifier> {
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

/// Skips directions to an old drawing tool, whose opening `<<` has been read.
fn skip_drawing_directions(text: &mut Scanner) -> Result<()> {
    let Some(length) = text.rest().find(">>") else {
        return Err(text.expected("`>>`"));
    };
    text.advance(length + ">>".len());
    Ok(())
}

/// Skips the `model: quantifier;` notes that follow an old `final` condition. They ask nothing.
fn skip_expected_verdicts(text: &mut Scanner) -> Result<()> {
    while text.word_before(":").is_some() {
        if quantifier(text).is_none() {
            return Err(text.expected(QUANTIFIERS));
        }
        text.eat(";");
    }
    Ok(())
}
