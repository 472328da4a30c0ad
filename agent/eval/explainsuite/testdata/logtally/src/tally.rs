use std::{
    collections::HashMap,
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use crate::{error::TallyError, parse::parse_line};

#[derive(Default)]
pub struct Tally {
    pub hits: HashMap<String, u64>,
    pub latencies: Vec<u32>,
    pub server_errors: u64,
    pub skipped: u64,
}

impl Tally {
    /// Reads one line at a time. Every latency stays in memory.
    pub fn from_file(path: &Path, strict: bool) -> Result<Tally, TallyError> {
        let mut tally: Tally = Tally::default();
        for (index, line) in BufReader::new(File::open(path)?).lines().enumerate() {
            match parse_line(&line?) {
                Some(entry) => {
                    *tally.hits.entry(entry.path.to_owned()).or_default() += 1;
                    tally.latencies.push(entry.millis);
                    tally.server_errors += u64::from(entry.status >= 500);
                }
                None if strict => return Err(TallyError::Malformed(index + 1)),
                None => tally.skipped += 1,
            }
        }
        Ok(tally)
    }

    pub fn merge(mut self, other: Tally) -> Tally {
        for (path, count) in other.hits {
            *self.hits.entry(path).or_default() += count;
        }
        self.latencies.extend(other.latencies);
        self.server_errors += other.server_errors;
        self.skipped += other.skipped;
        self
    }

    /// The 95th percentile, by nearest rank.
    pub fn p95(&self) -> Option<u32> {
        let mut sorted: Vec<u32> = self.latencies.clone();
        sorted.sort_unstable();
        let rank: usize = (sorted.len() * 95).div_ceil(100);
        sorted.get(rank.checked_sub(1)?).copied()
    }
}
