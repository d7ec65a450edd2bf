//! The toolkit reads a user's files only where the user has named them.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use include_dir::{Dir, include_dir};
use litmuskit_format::Source;
use litmuskit_sim::{Deadline, Mode};
use litmuskit_toolkit::models::Models;
use litmuskit_toolkit::{Environment, Loaded, PathKind};

const STORE_BUFFERING: &str = r"X86 SB
    { }
    P0          | P1          ;
    MOV [x],$1  | MOV [y],$1  ;
    MOV EAX,[y] | MOV EAX,[x] ;
    exists (0:EAX=0 /\ 1:EAX=0)";

/// A folder in which the user has an `sc.cat` that is far weaker than SC.
#[derive(Debug, Default)]
struct WithOwnSc;

impl Environment for WithOwnSc {
    fn built_in(&self) -> &'static Dir<'static> {
        static CONFIGS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../configs");
        &CONFIGS
    }

    fn kind_of(&self, path: &Path) -> Option<PathKind> {
        (path == Path::new("sc.cat")).then_some(PathKind::File)
    }

    fn read(&self, _path: &Path) -> io::Result<Source> {
        Ok(Source::new(
            "sc.cat",
            "\"Mine\" include \"cos.cat\" acyclic po",
        ))
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn deadline_after(&self, _limit: Duration) -> Deadline {
        Deadline::default()
    }
}

#[test]
fn a_users_own_sc_never_replaces_the_yardstick() {
    let test = Loaded::parse(Source::new("SB", STORE_BUFFERING)).unwrap();
    let allows_it = |models: Models<WithOwnSc>| models.record(&test, Mode::States).unwrap().holds();
    assert!(allows_it(Models::named("sc").unwrap()));
    assert!(!allows_it(Models::yardstick()));
}
