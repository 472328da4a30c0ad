mod error;
mod parse;
mod report;
mod tally;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use rayon::prelude::*;

use crate::{error::TallyError, report::Format, tally::Tally};

#[derive(Parser)]
struct Args {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// How many paths to list.
    #[arg(long, default_value_t = 10)]
    top: usize,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Fail on a malformed line instead of skipping it.
    #[arg(long)]
    strict: bool,
}

fn run(args: &Args) -> Result<String, TallyError> {
    let total: Tally = args
        .files
        .par_iter()
        .map(|path: &PathBuf| Tally::from_file(path, args.strict))
        .try_reduce(Tally::default, |a: Tally, b: Tally| Ok(a.merge(b)))?;
    Ok(report::render(&total, args.top, args.format))
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(text) => {
            println!("{text}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("logtally: {error}");
            ExitCode::from(error.exit_code())
        }
    }
}
