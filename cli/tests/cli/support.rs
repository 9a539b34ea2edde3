//! What the tests share.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;
use treefold::{Context, DType, Device, Scalar, Wait};
use treefold_raster::{Job, Raster, Source, Transform, WriteOptions};

/// A temporary folder to run the command in.
pub struct Folder(TempDir);

/// A finished run of the command.
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The names of its files, sorted.
    pub fn files(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Writes `[bands, rows, columns]` values as a north-up raster of unit pixels, with its lower left corner at
    /// (0, 0). NaN stands for nodata.
    pub fn raster(&self, name: &str, dtype: DType, shape: [usize; 3], values: &[f64]) {
        let bytes: Vec<_> = values.iter().flat_map(|value| value.to_ne_bytes()).collect();
        let raster = Raster::from_array(name, DType::F64, shape, bytes).unwrap();
        let raster = raster.with_transform(Transform::from_gdal([0.0, 1.0, 0.0, shape[1] as f64, 0.0, -1.0]));
        let options = WriteOptions::default().dtype(dtype).nodata((!dtype.is_float()).then_some(Scalar::Int(99)));
        let job = Job::new(&Context::new(Device::Cpu).wait().unwrap());
        job.write(&Source::bands(&raster, &[]).unwrap(), self.path(name), &options).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_treefold"));
        self.inside(command.args(args));
        command
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Runs a script in which `treefold` is the command.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Run {
        let script = format!("treefold() {{ \"$0\" \"$@\"; }}; set -e; {script}");
        let mut shell = Command::new("sh");
        self.inside(shell.args(["-c", &script, env!("CARGO_BIN_EXE_treefold")]));
        shell.output().unwrap().into()
    }

    fn inside(&self, command: &mut Command) {
        let folders = ["XDG_RUNTIME_DIR", "TREEFOLD_TUNINGS"].map(|name| (name, self.0.path()));
        command.current_dir(self.0.path()).envs(folders);
    }

    /// Runs a command line whose arguments hold no spaces.
    pub fn run(&self, line: &str) -> Run {
        self.command(&line.split(' ').collect::<Vec<_>>()).output().unwrap().into()
    }

    /// The rows of a run that must succeed, with the same figures on the GPU and the CPU.
    pub fn results(&self, line: &str) -> Vec<Value> {
        let [gpu, cpu] = ["gpu", "cpu"].map(|device| {
            let report = self.run(&format!("{line} --format json --device {device}")).succeeded().json();
            assert_eq!(report["device"]["kind"], device);
            report["results"].as_array().unwrap().clone()
        });
        assert_eq!(gpu, cpu);
        gpu
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Run {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    /// Asserts that it printed no results, and a message with all of `parts`.
    #[track_caller]
    pub fn failed(&self, status: i32, parts: &[&str]) {
        assert_eq!((self.status, self.stdout.as_str()), (Some(status), ""), "{}", self.stderr);
        assert!(parts.iter().all(|part| self.stderr.contains(part)), "expected {parts:?} in: {}", self.stderr);
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
