//! Counts the steps that searches take, to hold them to [`Options::most_steps`].

use crate::{Error, Options};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The steps that all the searches for one answer may take together. Its clones share the count.
#[derive(Clone)]
pub(crate) struct StepBudget(Option<Arc<Account>>);

struct Account {
    most: u64,
    spent: AtomicU64,
}

impl StepBudget {
    /// A fresh budget, which has no end unless the options set one.
    pub fn of(options: &Options) -> Self {
        let open = |most| {
            let spent = AtomicU64::new(0);
            Arc::new(Account { most, spent })
        };
        Self(options.most_steps.map(open))
    }

    pub fn is_limited(&self) -> bool {
        self.0.is_some()
    }

    /// Counts some steps. It fails once there have been too many, and from then on.
    pub fn spend(&self, steps: u64) -> Result<(), Error> {
        let Some(account) = &self.0 else {
            return Ok(());
        };
        let spent_before = account.spent.fetch_add(steps, Ordering::Relaxed);
        if spent_before + steps > account.most {
            return Err(Error::Limit {
                what: "steps of search",
                limit: usize::try_from(account.most).unwrap_or(usize::MAX),
            });
        }
        Ok(())
    }
}
