//! A spinning barrier that uses only plain stores and loads.

use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};

/// After this many looks at a flag its owner has probably lost its core, so the waiter offers its
/// own. Offering it sooner would give a whole time slice to any other process whenever the leader
/// stops to think.
const PATIENCE: u32 = 1 << 20;

/// A value with a pair of cache lines to itself.
#[derive(Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

impl<T> Deref for Padded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Each core counts its arrivals in a line of its own and watches the others' counts. No locked
/// instruction is involved, so a meeting costs one transfer of a line.
pub struct SpinBarrier {
    arrivals: Vec<Padded<AtomicU64>>,
}

impl SpinBarrier {
    /// A barrier for that many cores.
    pub fn new(cores: usize) -> SpinBarrier {
        SpinBarrier {
            arrivals: (0..cores).map(|_| Padded::default()).collect(),
        }
    }

    /// Returns when every core has arrived `round` times. Rounds count from 1.
    #[inline]
    pub fn wait(&self, core: usize, round: u64) {
        self.arrivals[core].store(round, Ordering::Release);
        for (other, arrivals) in self.arrivals.iter().enumerate() {
            if other == core {
                continue;
            }
            let mut looks = 0;
            while arrivals.load(Ordering::Acquire) < round {
                looks += 1;
                if looks > PATIENCE {
                    std::thread::yield_now();
                }
            }
        }
    }

    /// A number that grows for as long as the cores keep meeting.
    pub fn meetings(&self) -> u64 {
        self.arrivals[0].load(Ordering::Relaxed)
    }
}

/// Idles for about `turns` cycles, without a store: the store buffer is part of the experiment.
#[inline]
pub fn delay(turns: u32) {
    // It is always 0. Loading it keeps the compiler from removing the loop.
    static STILL: Padded<AtomicU64> = Padded(AtomicU64::new(0));
    let mut done = 0;
    while done < turns {
        done += 1 + STILL.load(Ordering::Relaxed) as u32;
    }
}
