//! The self-test and the tuner. The build moves all that only these exports reach to `diagnostics.wasm`.

use std::time::Duration;

use js_sys::{Array, Function};
use treefold::{SelfTestCheck, TuneProgress, TunedKernel};
use wasm_bindgen::prelude::*;

use crate::context::ContextHandle;
use crate::convert::{Options, from_count, object, set};
use crate::job::{Job, job};

fn describe(tuned: &TunedKernel) -> JsValue {
    let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
    object(&[
        ("kernel", tuned.kernel.into()),
        ("choice", tuned.choice.as_str().into()),
        ("builtInMilliseconds", tuned.built_in_time.map(milliseconds).into()),
        ("bestMilliseconds", milliseconds(tuned.best_time).into()),
        ("tried", from_count(tuned.tried as u64)),
        ("rejected", from_count(tuned.rejected as u64)),
    ])
}

#[wasm_bindgen(js_name = diagnosticsSelftest)]
pub fn selftest(context: &ContextHandle) -> Job {
    let context = context.0.clone();
    job(async move {
        let report = context.selftest().await?;
        let check = |check: &SelfTestCheck| {
            let (family, name, failure) = (check.family().into(), check.name().into(), check.failure().into());
            object(&[("family", family), ("name", name), ("failure", failure)])
        };
        let checks: Array = report.checks().iter().map(check).collect();
        Ok(object(&[("passed", report.passed().into()), ("digest", report.digest().into()), ("checks", checks.into())]))
    })
}

#[wasm_bindgen(js_name = diagnosticsTune)]
pub fn tune(context: &ContextHandle, options: Options) -> Job {
    let context = context.0.clone();
    let observer = |observer: JsValue| {
        move |progress: &TuneProgress| {
            let (kernel, fraction) = (progress.kernel.into(), progress.fraction.into());
            // A failing observer does not stop the search.
            let _ = observer.unchecked_ref::<Function>().call2(&JsValue::UNDEFINED, &kernel, &fraction);
        }
    };
    job(async move {
        let request = set!(
            context.tune(),
            options.number("budgetSeconds").map(|seconds| Duration::from_millis((seconds * 1e3) as u64)) => budget,
            options.get("onProgress").map(observer) => on_progress,
        );
        let report = request.await?;
        let kernels: Array = report.kernels().iter().map(describe).collect();
        Ok(object(&[("kernels", kernels.into()), ("tunings", report.tunings().into())]))
    })
}
