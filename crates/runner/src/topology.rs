//! Sockets, caches and cores: those of the host, or of a machine described by its shape.

use std::fmt;
use std::num::NonZeroU16;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::os;

/// The most CPUs that a shape may describe.
const MOST_CPUS: usize = 1 << 16;

/// One hardware thread. Each level is named by a number that only has to tell its members from the
/// rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cpu {
    // The fields go from the outermost level to the innermost, so sorting brings neighbours
    // together.
    pub socket: usize,
    /// The last-level cache.
    pub llc: usize,
    pub core: usize,
    /// The number by which the system knows it.
    pub id: usize,
}

impl Cpu {
    /// A CPU of which nothing is known: a core of its own, in the one socket and cache.
    pub fn flat(id: usize) -> Cpu {
        Cpu {
            socket: 0,
            llc: 0,
            core: id,
            id,
        }
    }
}

/// The CPUs of a machine, with neighbours next to each other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topology(Vec<Cpu>);

/// A regular machine, written `2s4c2t`, or `1s2l8c2t` when a socket has several last-level caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    "`{0}` is no machine shape: write sockets, last-level caches in all (optional), cores a \
     socket and threads a core, as in 2s4c2t or 1s2l8c1t, with caches and cores shared out \
     evenly"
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

    /// Whether sockets have equally many caches, and caches equally many cores.
    fn is_even(&self) -> bool {
        self.llcs.is_multiple_of(self.sockets) && self.cores.is_multiple_of(self.llcs_per_socket())
    }
}

impl FromStr for Shape {
    type Err = ShapeError;

    fn from_str(text: &str) -> Result<Shape, ShapeError> {
        match parse_shape(&text.trim().to_ascii_lowercase()) {
            Some(shape) if shape.is_even() && shape.cpus() <= MOST_CPUS => Ok(shape),
            _ => Err(ShapeError(text.into())),
        }
    }
}

fn parse_shape(mut text: &str) -> Option<Shape> {
    let sockets = take_count(&mut text, 's')?;
    let llcs = take_count(&mut text, 'l').unwrap_or(sockets);
    let cores = take_count(&mut text, 'c')?;
    let threads = take_count(&mut text, 't')?;
    if !text.is_empty() {
        return None;
    }
    Some(Shape {
        sockets,
        llcs,
        cores,
        threads,
    })
}

/// Takes a number above 0 and its unit off the start of a text, if they are there.
fn take_count(text: &mut &str, unit: char) -> Option<usize> {
    let (digits, rest) = text.split_once(unit)?;
    let count: NonZeroU16 = digits.parse().ok()?;
    *text = rest;
    Some(count.get().into())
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
        Topology::new(os::allowed_cpus())
    }

    pub(crate) fn new(mut cpus: Vec<Cpu>) -> Topology {
        cpus.sort();
        Topology(cpus)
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
        let mut shape = Shape {
            sockets: 0,
            llcs: 0,
            cores: 1,
            threads: 1,
        };
        for socket in groups(&self.0, |cpu| cpu.socket) {
            shape.sockets += 1;
            shape.llcs += groups(socket, |cpu| cpu.llc).count();
            shape.cores = shape.cores.max(groups(socket, |cpu| cpu.core).count());
        }
        for core in groups(&self.0, |cpu| cpu.core) {
            shape.threads = shape.threads.max(core.len());
        }
        shape
    }

    /// CPUs that form a machine of that shape, if there are any.
    pub fn select(&self, shape: Shape) -> Option<Vec<usize>> {
        let from_core = |core: &[Cpu]| {
            let threads = core.get(..shape.threads)?;
            Some(threads.iter().map(|cpu| cpu.id).collect())
        };
        let from_llc = |llc: &[Cpu]| pick(llc, |cpu| cpu.core, shape.cores_per_llc(), from_core);
        let from_socket =
            |socket: &[Cpu]| pick(socket, |cpu| cpu.llc, shape.llcs_per_socket(), from_llc);
        pick(&self.0, |cpu| cpu.socket, shape.sockets, from_socket)
    }
}

/// Parts CPUs, which are sorted, by the socket, the cache or the core that `level` gives.
fn groups(cpus: &[Cpu], level: fn(&Cpu) -> usize) -> impl Iterator<Item = &[Cpu]> {
    cpus.chunk_by(move |one, next| level(one) == level(next))
}

/// What `inside` picks from each of the first `count` groups of a level in which it succeeds.
fn pick(
    cpus: &[Cpu],
    level: fn(&Cpu) -> usize,
    count: usize,
    inside: impl Fn(&[Cpu]) -> Option<Vec<usize>>,
) -> Option<Vec<usize>> {
    let picked: Vec<_> = groups(cpus, level).filter_map(inside).take(count).collect();
    if picked.len() < count {
        return None;
    }
    Some(picked.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
