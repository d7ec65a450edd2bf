//! Sockets, caches and cores: those of the host, or of a machine described by its shape.

use std::fmt;
use std::fs;
use std::path::Path;
use std::str::FromStr;

use itertools::Itertools;

/// The most CPUs that a shape may describe.
const MAX_CPUS: usize = 1 << 16;

/// One hardware thread. Each level is named by a number that only has to tell its members from the
/// rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cpu {
    socket: usize,
    llc: usize,
    core: usize,
    id: usize,
}

/// The CPUs of a machine, with neighbours next to each other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topology(Vec<Cpu>);

/// A regular machine, written `2s4c2t`, or `1s2l8c2t` when a socket has several last-level caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Sockets.
    pub sockets: usize,
    /// Last-level caches in all.
    pub llcs: usize,
    /// Cores in a socket.
    pub cores: usize,
    /// Hardware threads in a core.
    pub threads: usize,
}

/// Text that describes no machine.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{0}` is no machine shape: write sockets, last-level caches in all (optional), cores a socket and threads a \
     core, as in 2s4c2t or 1s2l8c1t, with caches and cores shared out evenly"
)]
pub struct ShapeError(String);

impl Shape {
    /// Hardware threads in all.
    pub fn cpus(&self) -> usize {
        self.sockets * self.cores * self.threads
    }

    fn llcs_per_socket(&self) -> usize {
        self.llcs / self.sockets
    }

    fn cores_per_llc(&self) -> usize {
        self.cores / self.llcs_per_socket()
    }
}

impl FromStr for Shape {
    type Err = ShapeError;

    fn from_str(text: &str) -> Result<Shape, ShapeError> {
        let lower = text.trim().to_ascii_lowercase();
        let mut rest = lower.as_str();
        let mut field = |unit: char| {
            let (digits, after) = rest.split_once(unit)?;
            let number = digits.parse::<u16>().ok().filter(|n| *n > 0)?;
            rest = after;
            Some(usize::from(number))
        };
        let (sockets, llcs, cores, threads) = (field('s'), field('l'), field('c'), field('t'));
        let shape = || {
            Some(Shape {
                sockets: sockets?,
                llcs: llcs.or(sockets)?,
                cores: cores?,
                threads: threads?,
            })
        };
        let even = |s: &Shape| {
            s.llcs.is_multiple_of(s.sockets) && s.cores.is_multiple_of(s.llcs_per_socket())
        };
        shape()
            .filter(|s| rest.is_empty() && even(s) && s.cpus() <= MAX_CPUS)
            .ok_or_else(|| ShapeError(text.into()))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}s", self.sockets)?;
        if self.llcs != self.sockets {
            write!(f, "{}l", self.llcs)?;
        }
        write!(f, "{}c{}t", self.cores, self.threads)
    }
}

impl Topology {
    /// The CPUs that this process may use.
    pub fn host() -> Topology {
        Topology::read(
            Path::new("/sys/devices/system/cpu"),
            &crate::host::allowed_cpus(),
        )
    }

    /// The CPUs `ids`, as a sysfs folder describes them. A level that it leaves out is taken to be
    /// flat.
    pub fn read(folder: &Path, ids: &[usize]) -> Topology {
        let cpu = |&id: &usize| {
            let folder = folder.join(format!("cpu{id}"));
            let socket = first_number(&folder.join("topology/physical_package_id")).unwrap_or(0);
            let core = first_number(&folder.join("topology/thread_siblings_list")).unwrap_or(id);
            let caches = (0..).map(|index| folder.join(format!("cache/index{index}")));
            let last = caches
                .map_while(|cache| Some((first_number(&cache.join("level"))?, cache)))
                .max();
            let llc = last
                .and_then(|(_, cache)| first_number(&cache.join("shared_cpu_list")))
                .unwrap_or(0);
            Cpu {
                socket,
                llc,
                core,
                id,
            }
        };
        Topology(ids.iter().map(cpu).sorted().collect())
    }

    /// A machine of that shape, its CPUs numbered in order.
    pub fn described(shape: Shape) -> Topology {
        let cpu = |id| {
            let core = id / shape.threads;
            Cpu {
                socket: core / shape.cores,
                llc: core / shape.cores_per_llc(),
                core,
                id,
            }
        };
        Topology((0..shape.cpus()).map(cpu).collect())
    }

    /// The CPU numbers, neighbours next to each other.
    pub fn cpus(&self) -> Vec<usize> {
        self.0.iter().map(|cpu| cpu.id).collect()
    }

    /// The smallest shape that holds this machine.
    pub fn shape(&self) -> Shape {
        let sockets = || self.0.chunk_by(|a, b| a.socket == b.socket);
        let cores = |cpus: &[Cpu]| cpus.chunk_by(|a, b| a.core == b.core).count();
        Shape {
            sockets: sockets().count(),
            llcs: self
                .0
                .chunk_by(|a, b| (a.socket, a.llc) == (b.socket, b.llc))
                .count(),
            cores: sockets().map(cores).max().unwrap_or(1),
            threads: self
                .0
                .chunk_by(|a, b| a.core == b.core)
                .map(<[Cpu]>::len)
                .max()
                .unwrap_or(1),
        }
    }

    /// CPUs that form a machine of that shape, if there are any.
    pub fn select(&self, shape: Shape) -> Option<Vec<usize>> {
        let core = |cpus: &[Cpu]| {
            pick(
                cpus,
                |cpu| cpu.id,
                shape.threads,
                |cpu| Some(vec![cpu[0].id]),
            )
        };
        let llc = |cpus: &[Cpu]| pick(cpus, |cpu| cpu.core, shape.cores_per_llc(), core);
        let socket = |cpus: &[Cpu]| pick(cpus, |cpu| cpu.llc, shape.llcs_per_socket(), llc);
        pick(&self.0, |cpu| cpu.socket, shape.sockets, socket)
    }
}

/// What `inside` picks from each of the first `count` groups of a level in which it succeeds.
fn pick(
    cpus: &[Cpu],
    level: fn(&Cpu) -> usize,
    count: usize,
    inside: impl Fn(&[Cpu]) -> Option<Vec<usize>>,
) -> Option<Vec<usize>> {
    let groups: Vec<_> = cpus
        .chunk_by(|a, b| level(a) == level(b))
        .filter_map(inside)
        .take(count)
        .collect();
    (groups.len() == count).then(|| groups.concat())
}

fn first_number(path: &Path) -> Option<usize> {
    fs::read_to_string(path)
        .ok()?
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(machine: &Topology, shape: &str) -> Option<Vec<usize>> {
        machine.select(shape.parse().unwrap())
    }

    #[test]
    fn shapes_print_as_they_are_read() {
        for text in ["2s4c2t", "1s2l8c1t"] {
            let shape: Shape = text.parse().unwrap();
            assert_eq!(Topology::described(shape).shape().to_string(), text);
        }
        for bad in [
            "",
            "2s4c",
            "0s4c1t",
            "2s3l4c1t",
            "1s3l4c1t",
            "2s4c2tx",
            "9999s9999c9t",
        ] {
            assert!(bad.parse::<Shape>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_preset_picks_from_sysfs_within_the_mask() {
        // Two sockets of two cores; CPUs n and n + 4 are siblings.
        let sysfs = tempfile::tempdir().unwrap();
        for id in 0..8 {
            let (core, socket) = (id % 4, id % 4 / 2);
            for (file, text) in [
                ("topology/physical_package_id", format!("{socket}\n")),
                (
                    "topology/thread_siblings_list",
                    format!("{core},{}\n", core + 4),
                ),
                ("cache/index0/level", "1\n".into()),
                (
                    "cache/index0/shared_cpu_list",
                    format!("{core},{}\n", core + 4),
                ),
                ("cache/index1/level", "3\n".into()),
                (
                    "cache/index1/shared_cpu_list",
                    format!("{}-{}\n", socket * 2, socket * 2 + 1),
                ),
            ] {
                let path = sysfs.path().join(format!("cpu{id}/{file}"));
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text).unwrap();
            }
        }
        let machine = Topology::read(sysfs.path(), &[0, 1, 2, 3, 5, 6, 7]);
        assert_eq!(machine.shape().to_string(), "2s2c2t");
        assert_eq!(select(&machine, "1s1c2t"), Some(vec![1, 5]));
        assert_eq!(select(&machine, "2s1c1t"), Some(vec![0, 2]));
        assert_eq!(select(&machine, "1s2c2t"), Some(vec![2, 6, 3, 7]));
        assert_eq!(select(&machine, "2s2c2t"), None);
        assert_eq!(select(&machine, "1s2l2c1t"), None);
    }
}
