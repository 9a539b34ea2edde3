//! A job is a call of the library. It is replayed under several schedules, and its results are compared.

use treefold_checker::Schedule;

use super::interpreter::{Interpreter, Replayed};
use super::model::Model;
use crate::{Context, Device, Error, Result, Scalar, Wait};

const WIDTHS: [usize; 6] = [32, 4, 8, 16, 64, 128];
/// Where no shader can tell the width, it only changes who takes turns with whom.
const WIDTHS_WITHOUT_SUBGROUPS: [usize; 3] = [32, 4, 128];

pub(super) type Figures = Result<Vec<Scalar>>;

pub(super) struct Job {
    name: String,
    call: Box<dyn Fn(&Context) -> Figures>,
    /// `None` where the call promises the same bits everywhere.
    tolerance: Option<f64>,
    models: Vec<Model>,
    tuned: Vec<(String, Vec<u32>)>,
}

#[derive(Default)]
pub(super) struct Jobs(Vec<Job>);

/// What the replays of a family came to.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) failures: Vec<String>,
    pub(super) dispatches: Vec<Replayed>,
}

impl Jobs {
    /// A call that gives the same bits under every schedule, on the driver and on the CPU.
    pub(super) fn exact(&mut self, name: impl Into<String>, call: impl Fn(&Context) -> Figures + 'static) -> &mut Job {
        let models = vec![Model::Discrete, Model::Plain, Model::Software];
        self.0.push_mut(Job { name: name.into(), call: Box::new(call), tolerance: None, models, tuned: Vec::new() })
    }

    /// A call with the device's rounding. It gives the same bits in every order, and at every width unless it uses
    /// subgroups. Otherwise, and against the driver and the CPU, it agrees within `tolerance` of its size, or of 1 if
    /// that is more.
    pub(super) fn rounded(
        &mut self,
        name: impl Into<String>,
        tolerance: f64,
        call: impl Fn(&Context) -> Figures + 'static,
    ) -> &mut Job {
        let job = self.exact(name, call);
        job.tolerance = Some(tolerance);
        job
    }

    pub(super) fn survey(list: impl FnOnce(&mut Jobs)) -> Survey {
        let (mut jobs, mut survey) = (Jobs::default(), Survey::default());
        list(&mut jobs);
        let (interpreter, mut contexts) = (Interpreter::default(), Vec::<(Model, Context)>::new());
        for (job, &model) in jobs.0.iter().flat_map(|job| job.models.iter().map(move |model| (job, model))) {
            let known = contexts.iter().find(|(known, _)| *known == model).map(|(_, context)| context.clone());
            let context = known.unwrap_or_else(|| contexts.push_mut((model, model.open())).1.clone());
            context.gpu().expect("it was asked for").set_tuned(job.tuned.clone());
            if let Err(failure) = job.check(&interpreter, model, &context, &mut survey.dispatches) {
                survey.failures.push(format!("{}, {model:?}: {failure}", job.name));
            }
        }
        survey
    }
}

impl Job {
    /// Plans it for these devices, instead of `Discrete`, `Plain` and `Software`.
    pub(super) fn on(&mut self, models: &[Model]) -> &mut Job {
        self.models = models.to_vec();
        self
    }

    /// Plans it as if the tuner had chosen this record for a tuned choice.
    pub(super) fn tuned(&mut self, name: &str, record: Vec<u32>) -> &mut Job {
        self.name += &format!(", tuned to {record:?}");
        self.tuned.push((name.into(), record));
        self
    }

    fn check(
        &self,
        interpreter: &Interpreter,
        model: Model,
        context: &Context,
        dispatches: &mut Vec<Replayed>,
    ) -> Result<(), String> {
        let replay = |width, seed| {
            let schedule = Schedule { width, shuffle: Some(seed) };
            let (figures, trace) = interpreter.replay(schedule, || (self.call)(context));
            match (figures, &trace.finding) {
                (_, Some(finding)) => Err(format!("{schedule:?}: {finding}")),
                (figures, None) => Ok((figures, trace)),
            }
        };
        let (first, trace) = match replay(32, 0)? {
            (Err(Error::Unsupported(_)), _) if !Model::Discrete.has_f64() => return Ok(()),
            (Err(error), _) => return Err(error.to_string()),
            (_, trace) if trace.dispatches.is_empty() => return Err("it dispatches nothing".into()),
            replayed => replayed,
        };
        dispatches.extend(trace.dispatches);

        let widths = if trace.uses_subgroups { &WIDTHS[..] } else { &WIDTHS_WITHOUT_SUBGROUPS };
        let across_widths = self.tolerance.filter(|_| trace.uses_subgroups);
        for (&width, seed) in widths.iter().zip(0..) {
            let figures = if seed == 0 { first.clone() } else { replay(width, seed)?.0 };
            compare(&figures, &first, across_widths, &format!("at width {width} than at 32"))?;
            if across_widths.is_some() {
                compare(&replay(width, seed + 100)?.0, &figures, None, &format!("in two orders at width {width}"))?;
            }
        }

        // No driver at hand need run the matrix units of a model.
        if !matches!(model, Model::Matrices(_)) {
            compare(&first, &(self.call)(context), self.tolerance, "than on the driver")?;
        }
        // The driver shares a shader's own faults, and the twin does not.
        match Context::new(Device::Cpu).wait().and_then(|cpu| (self.call)(&cpu)) {
            // The job dispatches a shader that has no twin.
            Err(Error::NoAdapter(_)) => Ok(()),
            expected => compare(&first, &expected, self.tolerance, "than on the CPU"),
        }
    }
}

/// Without a tolerance only the same bits agree, or two NaNs.
fn compare(figures: &Figures, expected: &Figures, tolerance: Option<f64>, than: &str) -> Result<(), String> {
    let (figures, expected) = match (figures, expected) {
        (Ok(figures), Ok(expected)) => (figures, expected),
        (Err(error), _) | (_, Err(error)) => return Err(error.to_string()),
    };
    let agrees = |figure: Scalar, expected: Scalar| match (figure, expected) {
        (Scalar::Float(a), Scalar::Float(b)) => {
            let is_near = |tolerance: f64| b.is_finite() && (a - b).abs() <= tolerance * b.abs().max(1.0);
            a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()) || tolerance.is_some_and(is_near)
        }
        _ => figure.to_integer() == expected.to_integer(),
    };
    if figures.len() != expected.len() {
        return Err(format!("another result {than}: {} figures, not {}", figures.len(), expected.len()));
    }
    match (0..figures.len()).find(|&at| !agrees(figures[at], expected[at])) {
        Some(at) => Err(format!("another result {than}: figure {at} is {:?}, not {:?}", figures[at], expected[at])),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::{Extension, Kernel, Launch, Shader};

    /// 64 invocations that each leave this `f32`.
    #[derive(Clone, PartialEq, Eq, Hash)]
    struct Leaves(&'static str);

    impl Kernel for Leaves {
        const NAME: &'static str = "test";

        fn shader(&self) -> Shader {
            let mut shader = Shader::default();
            shader.enable(Extension::Subgroups).line(format_args!(
                "@group(0) @binding(0) var<storage, read_write> out: array<f32>;
                @group(0) @binding(1) var<storage, read_write> tickets: atomic<u32>;
                @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {{ out[i] = {}; }}",
                self.0
            ));
            shader
        }
    }

    fn failure(value: &'static str, tolerance: Option<f64>) -> Option<String> {
        let call = move |context: &Context| {
            let gpu = context.gpu()?;
            let (out, tickets) = (gpu.allocate(256)?, gpu.zeroed(4)?);
            let launch = Launch { bindings: vec![out.write(), tickets.write()], workgroups: [1; 3], work: 1 };
            gpu.dispatch(&Leaves(value), launch)?;
            Ok(gpu.read::<f32>(&out, 64).wait()?.into_iter().map(Scalar::from).collect())
        };
        Jobs::survey(|jobs| jobs.exact("test", call).on(&[Model::Discrete]).tolerance = tolerance).failures.pop()
    }

    #[test]
    fn a_job_fails_on_a_finding_and_on_each_kind_of_other_result() {
        let (by_width, by_order) = ("f32(subgroupAdd(1u))", "f32(atomicAdd(&tickets, subgroupMin(1u)))");
        assert_eq!(failure("f32(i)", None), None);
        assert_eq!(failure(by_width, Some(100.0)), None);
        for (value, tolerance, expected) in [
            ("f32(1u << i)", None, "WideShift"),
            (by_width, None, "at width 4 than at 32"),
            (by_order, Some(100.0), "in two orders"),
            ("f32(atomicAdd(&tickets, 1u))", Some(100.0), "at width 4 than at 32"),
            // No driver has the interpreter's sine to the last bit.
            ("sin(f32(i) * 1000.0)", None, "than on the driver"),
        ] {
            let failure = failure(value, tolerance);
            assert!(failure.as_ref().is_some_and(|failure| failure.contains(expected)), "{value}: {failure:?}");
        }
    }
}
