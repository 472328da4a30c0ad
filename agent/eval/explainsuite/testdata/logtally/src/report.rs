use std::cmp::Reverse;

use crate::tally::Tally;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
}

#[derive(serde::Serialize)]
struct Summary<'a> {
    busiest: Vec<(&'a String, &'a u64)>,
    p95_millis: Option<u32>,
    server_errors: u64,
    skipped: u64,
}

pub fn render(tally: &Tally, top: usize, format: Format) -> String {
    let mut busiest: Vec<(&String, &u64)> = tally.hits.iter().collect();
    // Most hits first. Ties are in alphabetical order.
    busiest.sort_by_key(|&(path, count): &(&String, &u64)| (Reverse(*count), path.clone()));
    busiest.truncate(top);
    match format {
        Format::Table => busiest.iter().map(|(path, count): &(&String, &u64)| format!("{count:>8} {path}\n")).collect(),
        Format::Json => {
            let summary: Summary<'_> = Summary {
                busiest,
                p95_millis: tally.p95(),
                server_errors: tally.server_errors,
                skipped: tally.skipped,
            };
            serde_json::to_string_pretty(&summary).expect("a summary is always valid JSON")
        }
    }
}
