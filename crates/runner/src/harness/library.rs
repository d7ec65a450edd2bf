//! What a compiler has made of some tests in C, loaded into this process.
//!
//! It is loaded before any test's process is forked, since a forked child must not take the loader's
//! locks. Loading runs none of a test's code: the attributes that would have it run are refused.

use std::ffi::{CStr, c_char};
use std::{fs, io};

use addr2line::gimli::{self, EndianSlice, LittleEndian};
use litmuskit_emit::{CSource, LineOrigin, Mishap, MishapKind};
use object::{Object, ObjectSection, ObjectSymbol};

use super::CodePlace;
use super::code::BatchFunction;
use crate::compiler::SOURCE_NAME;
use crate::{CompileError, Compiler, Fault};

/// A shared library, and the C that it was compiled from.
pub struct Library {
    loaded: libloading::Library,
    /// Its file, whose line tables are read if a test fails.
    image: Vec<u8>,
    /// The address of the word in which a thread says why it has stopped itself.
    mishap: usize,
    pub source: CSource,
    /// The compiler's name and version, and its command.
    pub maker: String,
}

/// A thread that has stopped itself.
pub struct Stop {
    pub place: CodePlace,
    pub fault: Fault,
}

impl Library {
    /// Compiles a source, and loads the result.
    pub fn build(compiler: &Compiler, source: &CSource) -> Result<Self, CompileError> {
        let product = compiler.library(&source.text(), &CSource::FLAGS)?;
        let image = fs::read(&product.path).map_err(|error| compiler.unusable(error))?;
        // SAFETY: the only code that loading and unloading run is the compiler's own.
        let loaded = unsafe { libloading::Library::new(&product.path) };
        let loaded = loaded.map_err(|error| compiler.unusable(loading_failure(&image, &error)))?;
        let version = version_in(&loaded).map_err(|error| compiler.unusable(error))?;
        let mishap = address_in(&loaded, CSource::MISHAP_SYMBOL);
        let mishap = mishap.map_err(|error| compiler.unusable(error))?;
        Ok(Self {
            loaded,
            image,
            mishap: mishap as usize,
            source: source.clone(),
            maker: format!("{} ({})", version.trim(), compiler.command()),
        })
    }

    /// One of the source's entry points. It can be called for as long as the library is kept.
    pub fn function(&self, symbol: &str) -> io::Result<BatchFunction> {
        let address = address_in(&self.loaded, symbol)?;
        // SAFETY: the source defines each entry point as a C function that takes a `Call`.
        Ok(unsafe { std::mem::transmute::<*const u8, BatchFunction>(address) })
    }

    /// What a line of the source is part of, if it is of some thread.
    fn place_of(&self, line: usize) -> Option<CodePlace> {
        let LineOrigin { thread, span } = self.source.origin(line);
        Some(CodePlace {
            thread: thread?,
            line: span.map(|_| line),
        })
    }

    /// Why a thread has stopped itself, if one has.
    pub fn stop(&self) -> Option<Stop> {
        // SAFETY: the source defines the symbol as an aligned word, which threads write whole.
        let word = unsafe { (self.mishap as *const u64).read_volatile() };
        let mishap = Mishap::from_word(word)?;
        let fault = match mishap.kind {
            MishapKind::Assertion => Fault::Assertion,
            MishapKind::Abort => Fault::Abort,
            MishapKind::OutOfObjects => Fault::OutOfObjects,
            MishapKind::BadCall => Fault::BadCall,
        };
        let place = self.place_of(mishap.line)?;
        Some(Stop { place, fault })
    }

    /// Its line tables, unless the compiler left none that can be read.
    pub fn line_tables(&self) -> Option<LineTables<'_>> {
        let file = object::File::parse(&*self.image).ok()?;
        let section = |id: gimli::SectionId| -> Result<_, gimli::Error> {
            let data = file
                .section_by_name(id.name())
                .and_then(|own| own.data().ok());
            Ok(EndianSlice::new(data.unwrap_or_default(), LittleEndian))
        };
        let dwarf = gimli::Dwarf::load(section).ok()?;
        // One symbol's address here and in the file says where the whole has been loaded.
        let mut symbols = file.dynamic_symbols();
        let mishap = symbols.find(|own| own.name() == Ok(CSource::MISHAP_SYMBOL))?;
        Some(LineTables {
            library: self,
            context: addr2line::Context::from_dwarf(dwarf).ok()?,
            base: self.mishap.wrapping_sub(mishap.address() as usize),
        })
    }
}

/// What leads from the addresses of a library's instructions to the lines of its source.
pub struct LineTables<'a> {
    library: &'a Library,
    context: addr2line::Context<EndianSlice<'a, LittleEndian>>,
    /// The address at which the library is loaded.
    base: usize,
}

impl LineTables<'_> {
    /// What the instruction at an address is part of, if it is of some thread's code. Where functions
    /// are inlined, that is the innermost line of a thread.
    pub fn locate(&self, address: usize) -> Option<CodePlace> {
        let offset = address.checked_sub(self.base)? as u64;
        let mut frames = self.context.find_frames(offset).skip_all_loads().ok()?;
        while let Some(frame) = frames.next().ok()? {
            if let Some(location) = frame.location
                && location
                    .file
                    .is_some_and(|file| file.ends_with(SOURCE_NAME))
                && let Some(place) = self.library.place_of(location.line.unwrap_or(0) as usize)
            {
                return Some(place);
            }
        }
        None
    }
}

fn address_in(loaded: &libloading::Library, symbol: &str) -> io::Result<*const u8> {
    // SAFETY: the address of any symbol is a pointer, and this one is not followed here.
    let found = unsafe { loaded.get::<*const u8>(symbol.as_bytes()) };
    Ok(*found.map_err(io::Error::other)?)
}

fn version_in(loaded: &libloading::Library) -> io::Result<String> {
    let address = address_in(loaded, CSource::COMPILER_SYMBOL)?;
    // SAFETY: the source defines the symbol as a constant string.
    let version = unsafe { CStr::from_ptr(address.cast::<c_char>()) };
    Ok(version.to_string_lossy().into_owned())
}

fn is_native(architecture: object::Architecture) -> bool {
    // The names are Rust's, but for their case.
    format!("{architecture:?}").eq_ignore_ascii_case(std::env::consts::ARCH)
}

/// Why a file cannot be loaded. Of one for another processor, the loader says only that it is missing.
fn loading_failure(image: &[u8], error: &libloading::Error) -> String {
    match object::File::parse(image) {
        Ok(file) if !is_native(file.architecture()) => {
            format!("it is for {:?}", file.architecture())
        }
        _ => error.to_string(),
    }
}
