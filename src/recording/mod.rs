//! Calls that are taken down once, and run any number of times.

#[cfg(feature = "wgpu-31")]
mod interop;
mod output;

use std::fmt;

pub use output::Output;

use crate::exec::{admit_inputs, end_recording};
use crate::gpu::{Epoch, Replay};
use crate::task::block;
use crate::{Context, Result};

/// A chain of calls on the GPU, with its pipelines, bind groups, parameters and scratch memory. [`Context::record`]
/// makes one.
///
/// Every run reads the arrays that the calls read as they are then, and writes those that they wrote or gave.
#[must_use = "a recording does nothing until it is run or encoded"]
pub struct Recording<T = ()> {
    replay: Replay,
    context: Context,
    output: T,
}

impl Context {
    /// Takes down the calls that `calls` makes on this thread, and compiles their kernels. Nothing runs yet.
    ///
    /// A run gives what the calls would if they were made again, so a write to an array that they read changes their
    /// input. A number that is to change is an array with one element. To carry a value from one run to the next, write
    /// it in place. The arrays that `calls` returns are filled by every run.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let ctx = Context::new(Device::Gpu).wait()?;
    /// let (mut x, mut rate) = (ctx.array(&[1f32, 2.0])?, ctx.array(&[2f32])?);
    /// let step = ctx.record(|| {
    ///     x *= &rate;
    ///     x.sum().to_array()
    /// })?;
    /// step.run()?;
    /// rate.set(&[0], 10.0)?;
    /// step.run()?;
    /// assert_eq!(x.to_vec().wait()?, [20.0, 40.0]);
    /// assert_eq!(step.output().to_vec().wait()?, [60.0]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Argument`](crate::Error::Argument) unless the context's device is [`Device::Gpu`](crate::Device::Gpu),
    /// for a call that would wait for the host, and for using a clone, view or expression from outside `calls` of an
    /// array that they write.
    pub fn record<T: Output>(&self, calls: impl FnOnce() -> Result<T>) -> Result<Recording<T>> {
        let (mut calls, mut output) = (Some(calls), None);
        let replay =
            self.take_down(&mut || calls.take().map_or(Ok(()), |calls| output.insert(calls()?).make_output()))?;
        Ok(Recording { replay, context: self.clone(), output: output.ok_or(crate::Error::Empty)? })
    }

    fn take_down(&self, calls: &mut dyn FnMut() -> Result<()>) -> Result<Replay> {
        let gpu = self.only_gpu("a recording")?;
        if Epoch::is_within_recording() {
            return gpu.record(calls);
        }
        block(self.agenda().finish()).transpose()?;
        admit_inputs();
        // One that a panic cut short may have left something.
        _ = end_recording(self);
        let replay = gpu.record(calls);
        end_recording(self).and(replay)
    }
}

impl<T> Recording<T> {
    /// Makes the calls again, in their place among the context's others. Like those, it does not wait.
    ///
    /// Within another recording, it adds its calls to that.
    pub fn run(&self) -> Result<()> {
        self.replay.run(self.context.gpu()?)
    }

    /// What the calls returned. Its arrays hold the results of the last run; `copy()` keeps those of one run.
    pub fn output(&self) -> &T {
        &self.output
    }
}

impl<T> fmt::Debug for Recording<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recording of {} dispatches", self.replay.dispatches())
    }
}
