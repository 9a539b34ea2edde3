//! `treefold selftest`.

use treefold::{SelfTestCheck, Wait};

use crate::common::DeviceChoice;
use crate::report::{self, Format, Output};
use crate::value::Row;
use crate::{Failure, Outcome, text};

#[derive(clap::Args)]
pub struct Args {
    /// The device to test
    #[arg(long, value_enum, default_value = "auto")]
    device: DeviceChoice,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Outcome {
    let context = args.device.open()?;
    let outcome = context.selftest().wait()?;
    let (checks, device) = (outcome.checks(), context.device_info());
    let rows = families(checks);
    let document = Row::default().with("device", report::describe(device)).with("passed", outcome.passed());
    let document = document.with("digest", outcome.digest()).with("results", rows.clone());
    report::print(args.output.format, &document, &rows)?;
    if args.output.format == Format::Table {
        report::to_stdout(|out| {
            writeln!(out, "\n{}, digest {}", text::printable(device.name(), &[]), outcome.digest())
        })?;
    }
    let failures: Vec<_> =
        checks.iter().filter_map(|check| Some(format!("{}: {}", check.name(), check.failure()?))).collect();
    match failures.len() {
        0 => Ok(()),
        count => {
            Err(Failure::input(format!("{count} of {} checks failed:\n  {}", checks.len(), failures.join("\n  "))))
        }
    }
}

/// A row for each family of kernels.
fn families(checks: &[SelfTestCheck]) -> Vec<Row> {
    let mut names: Vec<_> = checks.iter().map(SelfTestCheck::family).collect();
    names.sort_unstable();
    names.dedup();
    let row = |name: &str| {
        let family = checks.iter().filter(|check| check.family() == name);
        let failed = family.clone().filter(|check| check.failure().is_some()).count();
        Row::default().with("family", name).with("checks", family.count()).with("failed", failed)
    };
    names.into_iter().map(row).collect()
}
