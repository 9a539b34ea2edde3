//! `treefold devices`.

use treefold::{Context, DeviceInfo, Wait};

use crate::Outcome;
use crate::common::DeviceChoice;
use crate::report::{self, Output};
use crate::value::Row;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Outcome {
    let automatic = DeviceChoice::Auto.open()?.device_info().clone();
    let describe = |device: DeviceInfo| {
        let row = report::describe(&device).with("driver", device.driver());
        row.with("software", device.is_software()).with("auto", device == automatic)
    };
    let rows: Vec<_> = Context::adapters().wait().into_iter().chain([DeviceInfo::cpu()]).map(describe).collect();
    report::print(args.output.format, &Row::default().with("devices", rows.clone()), &rows)
}
