//! `treefold tune`.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use treefold::{TunedKernel, Wait};

use crate::common::{DeviceChoice, parse_seconds};
use crate::progress::Bar;
use crate::report::{self, Format, Output};
use crate::value::Row;
use crate::{Outcome, text, warnings};

#[derive(clap::Args)]
pub struct Args {
    /// Start no candidate after this time
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    budget: Duration,
    /// Measure, but store nothing
    #[arg(long)]
    dry_run: bool,
    /// Show no progress and no warnings
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Outcome {
    if !args.quiet {
        warnings::print_from_now();
    }
    let context = DeviceChoice::Gpu.open()?;
    let mut tune = context.tune().budget(args.budget).save(!args.dry_run);
    if !args.quiet && io::stderr().is_terminal() {
        let bar = Mutex::new(Bar::new());
        tune = tune.on_progress(move |progress| {
            bar.lock().unwrap_or_else(PoisonError::into_inner).update(progress.kernel, progress.fraction);
        });
    }
    let outcome = tune.wait()?;

    let rows: Vec<_> = outcome.kernels().iter().map(row).collect();
    let path = outcome.path().map(|path| path.to_string_lossy().into_owned());
    let document = Row::default().with("device", report::describe(context.device_info())).with("path", path.clone());
    report::print(args.output.format, &document.with("results", rows.clone()), &rows)?;
    match path.filter(|_| args.output.format == Format::Table) {
        Some(path) => report::to_stdout(|out| writeln!(out, "\nstored in {}", text::printable(&path, &[]))),
        None => Ok(()),
    }
}

fn row(kernel: &TunedKernel) -> Row {
    let milliseconds = |time: Duration| 1e3 * time.as_secs_f64();
    Row::default()
        .with("kernel", kernel.kernel)
        .with("built_in_ms", kernel.built_in_time.map(milliseconds))
        .with("best_ms", milliseconds(kernel.best_time))
        .with("tried", kernel.tried)
        .with("rejected", kernel.rejected)
        .with("choice", kernel.choice.as_str())
}
