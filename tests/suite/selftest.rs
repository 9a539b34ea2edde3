//! The self-test.

use treefold::{Context, Wait};

use crate::support::{cpu, gpu};

fn digest(ctx: &Context) -> String {
    let report = ctx.selftest().wait().unwrap();
    let failures: Vec<_> = report.checks().iter().filter(|check| check.failure().is_some()).collect();
    assert!(failures.is_empty() && report.passed() && !report.checks().is_empty(), "{failures:#?}");
    report.digest()
}

#[test]
fn it_passes_with_one_digest_on_both_sides() {
    assert_eq!(digest(gpu()), digest(cpu()));
}
