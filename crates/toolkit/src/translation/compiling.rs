//! Checks compilers, by the assembly that they make of tests in C.

use std::error::Error as AnyError;

use itertools::{Itertools, iproduct};
use litmuskit_arch::Arch;
use litmuskit_format::{Syntax, ThreadId};
use litmuskit_translate::compiled::{
    CSource, CompiledTest, CompiledThread, CompilerOutput, LibraryBody, LoneThreads, Target,
};

use super::judge::Original;
use super::{Attempt, Judge, Judgement, Kept, TestResult};
use crate::{Cause, Environment, Error, Loaded};

/// In how many ways the threads of one test may be shared between compilers.
const MOST_MIXTURES: usize = 4096;

/// Why a compiler gave no assembly.
pub type CompilerError = Box<dyn AnyError + Send + Sync>;

/// A compiler of C, which a front end can call.
pub trait Compile: Sync {
    /// Its command, for a reader.
    fn command(&self) -> String;

    /// The assembly that it makes of a text, given some more options.
    fn assembly(&self, text: &str, options: &[&str]) -> Result<String, CompilerError>;
}

/// A compiler whose target is known.
struct KnownCompiler<C> {
    compiler: C,
    target: Target,
}

impl<C: Compile> KnownCompiler<C> {
    /// Asks a compiler what it compiles for.
    fn probe(compiler: C) -> Result<Self, Error> {
        let text = [LoneThreads::HEADER, Target::PROBE].concat();
        let options = [CSource::FLAGS.as_slice(), &Target::OPTIONS].concat();
        let assembly = compiler.assembly(&text, &options);
        let assembly = assembly.map_err(|error| Error::nowhere(Cause::Compiler(error)))?;
        match Target::of(&assembly) {
            Ok(target) => Ok(Self { compiler, target }),
            Err(unknown) => Err(Error::about(compiler.command(), unknown)),
        }
    }

    fn name(&self) -> String {
        let command = self.compiler.command();
        match &self.target.version {
            Some(version) => format!("`{command}` ({version})"),
            None => format!("`{command}`"),
        }
    }

    /// Compiles some tests in one file, and reads each back. If the compiler fails, they are halved
    /// until each test at fault is alone.
    fn compile(&self, tests: &[&Prepared]) -> Vec<Result<Readings, Error>> {
        if tests.is_empty() {
            return Vec::new();
        }
        let mut text = LoneThreads::HEADER.to_owned();
        for test in tests {
            text += &test.threads.text;
        }
        let options = CSource::FLAGS.into_iter().chain(self.target.options());
        match self.compiler.assembly(&text, &options.collect_vec()) {
            Ok(assembly) => {
                let output = CompilerOutput::new(&assembly);
                tests.iter().map(|test| self.read(test, &output)).collect()
            }
            Err(error) if tests.len() == 1 => vec![Err(tests[0].blame(Cause::Compiler(error)))],
            Err(_) => {
                let (first, second) = tests.split_at(tests.len() / 2);
                let mut results = self.compile(first);
                results.extend(self.compile(second));
                results
            }
        }
    }

    fn read(&self, test: &Prepared, output: &CompilerOutput) -> Result<Readings, Error> {
        let compiled = test.compiled_for(&self.target);
        let blame = |reason| {
            let command = self.compiler.command();
            test.blame(Cause::UnreadableOutput { command, reason })
        };
        let usual = compiled.read(output).map_err(blame)?;
        let mut without_lse = Vec::new();
        for id in (0..).map(ThreadId).take(usual.len()) {
            without_lse.push(compiled.read_without_lse(output, id).map_err(blame)?);
        }
        Ok(Readings { usual, without_lse })
    }
}

/// A test that has been simulated, and written for compilers.
struct Prepared<'a> {
    original: Original<'a>,
    threads: LoneThreads,
}

impl Prepared<'_> {
    fn blame(&self, cause: impl Into<Cause>) -> Error {
        self.original.simulation.loaded.blame(cause)
    }

    fn compiled_for<'b>(&'b self, target: &'b Target) -> CompiledTest<'b> {
        CompiledTest {
            test: &self.original.simulation.loaded.test,
            program: &self.original.simulation.program,
            threads: &self.threads,
            target,
        }
    }
}

/// The threads that one compiler has made of one test.
struct Readings {
    usual: Vec<CompiledThread>,
    /// The same on a processor without LSE, for each that calls outline atomics.
    without_lse: Vec<Option<CompiledThread>>,
}

impl Readings {
    fn thread(&self, thread: usize, body: LibraryBody) -> CompiledThread {
        match (&self.without_lse[thread], body) {
            (Some(own), LibraryBody::Exclusive) => own.clone(),
            _ => self.usual[thread].clone(),
        }
    }
}

/// A thread's compiler, and all that it made of the thread's test.
#[derive(Clone, Copy)]
struct Share<'a> {
    /// The compiler's position.
    compiler: usize,
    readings: &'a Readings,
}

/// The compilers that are being checked. Their code can be linked together.
pub struct Compilers<C> {
    known: Vec<KnownCompiler<C>>,
}

impl<C: Compile> Compilers<C> {
    /// Asks each of one or more compilers what it compiles for.
    pub fn probe(compilers: Vec<C>) -> Result<Self, Error> {
        let known: Vec<_> = compilers
            .into_iter()
            .map(KnownCompiler::probe)
            .try_collect()?;
        for (one, other) in known.iter().tuple_windows() {
            if !one.target.links_with(&other.target) {
                let commands = [one.compiler.command(), other.compiler.command()];
                return Err(Error::nowhere(Cause::OtherTargets(commands)));
            }
        }
        Ok(Self { known })
    }

    fn target(&self) -> &Target {
        &self.known[0].target
    }

    /// The architecture that they compile for.
    pub fn arch(&self) -> Arch {
        self.target().arch()
    }

    /// The built-in model of the processors that their code is for.
    pub fn model(&self) -> &'static str {
        self.target().model
    }

    /// What findings call each translator: first the compilers, and then their mixed code.
    pub fn translators(&self) -> Vec<String> {
        let mut names = self.known.iter().map(KnownCompiler::name).collect_vec();
        if names.len() > 1 {
            names.push(format!("Mixing the code of {}", names.join(" and ")));
        }
        names
    }

    /// Checks some tests, which each compiler gets in one file. There is a result for each, in order.
    pub fn check<E: Environment>(
        &self,
        judge: &Judge<E>,
        tests: &[Loaded],
    ) -> Vec<Result<TestResult, Error>> {
        let mut prepared = Vec::new();
        for (number, loaded) in tests.iter().enumerate() {
            prepared.push(prepare(judge, loaded, number));
        }
        let wanted = prepared.iter().flatten().flatten().collect_vec();
        let mut outputs = Vec::new();
        for compiler in &self.known {
            outputs.push(compiler.compile(&wanted).into_iter());
        }

        let mut results = Vec::new();
        for test in prepared {
            results.push(test.map(|test| match test {
                Some(test) => {
                    let readings = outputs.iter_mut().filter_map(Iterator::next);
                    self.judge_test(judge, &test, readings.collect())
                }
                None => TestResult::default(),
            }));
        }
        results
    }

    /// Judges what each compiler has made of a test and, if all of that is right, each mixture.
    fn judge_test<E: Environment>(
        &self,
        judge: &Judge<E>,
        test: &Prepared,
        readings: Vec<Result<Readings, Error>>,
    ) -> TestResult {
        let mut trial = TestTrial {
            compilers: self,
            judge,
            test,
            kept: Vec::new(),
        };
        let thread_count = test.threads.functions.len();
        let mut attempts = Vec::new();
        let mut sound = Vec::new();
        for (compiler, readings) in readings.into_iter().enumerate() {
            let readings = match readings {
                Ok(readings) => readings,
                Err(error) => {
                    attempts.push(Attempt::undecided(compiler, error));
                    continue;
                }
            };
            let share = Share {
                compiler,
                readings: &readings,
            };
            let attempt = trial.attempt(compiler, vec![vec![share; thread_count]]);
            if matches!(attempt.judgement, Judgement::Sound) {
                sound.push(readings);
            }
            attempts.push(attempt);
        }
        // If one compiler is wrong by itself, a mixture that fails says nothing new.
        if sound.len() > 1 && sound.len() == self.known.len() {
            attempts.push(trial.attempt_mixtures(&sound));
        }
        TestResult {
            name: test.original.simulation.loaded.test.name.clone(),
            operations: test.original.operations(),
            attempts,
            translations: trial.kept,
        }
    }
}

/// Simulates a test, and writes it for compilers unless its behaviour is undefined.
fn prepare<'a, E: Environment>(
    judge: &Judge<'a, E>,
    loaded: &'a Loaded,
    number: usize,
) -> Result<Option<Prepared<'a>>, Error> {
    if loaded.test.arch.is_assembly() {
        return Err(loaded.blame(Cause::NotInC));
    }
    let mut original = judge.original(loaded)?;
    if original.is_undefined() {
        return Ok(None);
    }
    let findings = std::mem::take(&mut original.findings);
    let threads = LoneThreads::new(&loaded.test, &original.simulation.program, findings, number);
    let threads = threads.map_err(Error::within(&loaded.source))?;
    Ok(Some(Prepared { original, threads }))
}

/// The judging of one test's translations.
struct TestTrial<'a, C, E> {
    compilers: &'a Compilers<C>,
    judge: &'a Judge<'a, E>,
    test: &'a Prepared<'a>,
    kept: Vec<Kept>,
}

impl<C: Compile, E: Environment> TestTrial<'_, C, E> {
    /// Judges every way to share the threads between more than one compiler.
    fn attempt_mixtures(&mut self, readings: &[Readings]) -> Attempt {
        let translator = readings.len();
        let thread_count = self.test.threads.functions.len();
        if readings.len().saturating_pow(thread_count as u32) > MOST_MIXTURES {
            let limit = Syntax::Limit {
                what: "ways to share a test's threads between compilers",
                limit: MOST_MIXTURES,
            };
            return Attempt::undecided(translator, self.test.blame(limit));
        }
        let shares = readings.iter().enumerate();
        let shares = shares.map(|(compiler, readings)| Share { compiler, readings });
        let choices = std::iter::repeat_n(shares, thread_count);
        let mut mixtures = choices.multi_cartesian_product().collect_vec();
        mixtures.retain(|mixture| is_mixed(mixture));
        self.attempt(translator, mixtures)
    }

    /// Judges some ways to share the threads, each with every body of the library, until one fails.
    fn attempt(&mut self, translator: usize, mixtures: Vec<Vec<Share>>) -> Attempt {
        let mut worst = Attempt {
            translator,
            judgement: Judgement::Sound,
            circumstances: None,
        };
        for (shares, body) in iproduct!(&mixtures, LibraryBody::ALL) {
            let mut threads = shares.iter().enumerate();
            let has_choice =
                threads.any(|(thread, own)| own.readings.without_lse[thread].is_some());
            if !has_choice && body != LibraryBody::Lse {
                continue;
            }
            let chosen_body = has_choice.then_some(body);
            match self.judge_mixture(shares, chosen_body) {
                Judgement::Sound => {}
                undecided @ Judgement::Undecided(_) => worst.judgement = undecided,
                unsound @ Judgement::Unsound(_) => {
                    worst.judgement = unsound;
                    worst.circumstances = self.circumstances(shares, chosen_body);
                    break;
                }
            }
        }
        worst
    }

    fn judge_mixture(&mut self, shares: &[Share], body: Option<LibraryBody>) -> Judgement {
        let mut threads = Vec::new();
        for (thread, share) in shares.iter().enumerate() {
            threads.push(
                share
                    .readings
                    .thread(thread, body.unwrap_or(LibraryBody::Lse)),
            );
        }
        let compiled = self.test.compiled_for(self.compilers.target());
        let mut translation = compiled.translation(threads);
        if self.compilers.known.len() > 1 {
            let numbers = shares.iter().map(|share| share.compiler + 1).join(".");
            translation.name += &format!("+cc{numbers}");
        }
        if let Some(body) = body {
            translation.name += body.suffix();
        }
        let kept = Kept::of(&translation);
        let text = kept.text.clone();
        self.kept.push(kept);
        let original = &self.test.original;
        self.judge.judge(original, &translation, text).into()
    }

    fn circumstances(&self, shares: &[Share], body: Option<LibraryBody>) -> Option<String> {
        let mut clauses = Vec::new();
        if is_mixed(shares) {
            let mut origins = shares.iter().enumerate().map(|(thread, share)| {
                let command = self.compilers.known[share.compiler].compiler.command();
                format!("P{thread} from `{command}`")
            });
            clauses.push(format!("with {}", origins.join(" and ")));
        }
        if let Some(body) = body {
            clauses.push(format!("with outline atomics {}", body.words()));
        }
        (!clauses.is_empty()).then(|| clauses.join(", "))
    }
}

fn is_mixed(shares: &[Share]) -> bool {
    !shares.iter().map(|share| share.compiler).all_equal()
}
