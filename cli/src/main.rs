//! The `treefold` command. It holds flags and printing; the work is done by `treefold-raster` and `treefold`.

mod calc;
mod chart;
mod common;
mod devices;
mod failure;
mod help;
mod info;
mod inputs;
mod progress;
mod report;
mod selftest;
mod stats;
mod table;
mod text;
mod tune;
mod value;
mod warnings;
mod zonal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use treefold_raster::Raster;

use crate::failure::{Failure, Outcome};

/// Exact statistics and band math on GeoTIFF rasters, on the GPU or the CPU
#[derive(Parser)]
#[command(name = "treefold", version, after_help = help::MAIN)]
enum Command {
    /// Describe a raster or a file of zones, and draw a preview
    #[command(after_help = help::INFO)]
    Info(info::Args),
    /// Exact statistics of bands, or of an expression
    #[command(after_help = help::STATS)]
    Stats(stats::Args),
    /// Statistics within polygons, or within the zones of a raster of labels
    #[command(after_help = help::ZONAL)]
    Zonal(zonal::Args),
    /// Write expressions over bands to a GeoTIFF
    #[command(after_help = help::CALC)]
    Calc(calc::Args),
    /// List the devices that the kernels can run on
    #[command(after_help = help::DEVICES)]
    Devices(devices::Args),
    /// Check the kernels on a device against known answers
    #[command(after_help = help::SELFTEST)]
    Selftest(selftest::Args),
    /// Find the fastest kernel shapes for this machine's GPU, and store them
    #[command(after_help = help::TUNE)]
    Tune(tune::Args),
    /// Print a script that completes this command in a shell
    #[command(after_help = help::COMPLETIONS)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    quiet_wayland();
    let outcome = match parse_arguments() {
        Command::Info(args) => info::run(args),
        Command::Stats(args) => stats::run(args),
        Command::Zonal(args) => zonal::run(args),
        Command::Calc(args) => calc::run(args),
        Command::Devices(args) => devices::run(args),
        Command::Selftest(args) => selftest::run(args),
        Command::Tune(args) => tune::run(args),
        Command::Completions { shell } => print_completions(shell),
    };
    outcome.map_or_else(Failure::exit, |()| ExitCode::SUCCESS)
}

/// An error repeats the value that is at fault, so it is made from arguments whose URLs have no secrets.
fn parse_arguments() -> Command {
    Command::try_parse().unwrap_or_else(|error| {
        let printable = Command::try_parse_from(std::env::args_os().map(Raster::name_of)).err();
        printable.unwrap_or_else(|| clap::Error::new(error.kind())).exit()
    })
}

/// Mesa's Vulkan layer looks for a Wayland display, and on servers prints errors because this variable is not set.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn quiet_wayland() {
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: `main` calls this first, so no other thread can be reading the environment.
        unsafe { std::env::set_var("XDG_RUNTIME_DIR", "/nonexistent") };
    }
}

fn print_completions(shell: clap_complete::Shell) -> Outcome {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "treefold", &mut script);
    report::to_stdout(|out| out.write_all(&script))
}
