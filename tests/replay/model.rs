//! The devices that jobs are planned for. Only their tunings, limits and features differ from the adapter at hand.

use crate::gpu::stand_in;
use crate::{Context, Device, DeviceClass, Limits, Wait};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Model {
    /// The tunings of NVIDIA and AMD.
    Discrete,
    /// Those of Apple and Intel, at WebGPU's default limits.
    Integrated,
    /// Those of a phone, which few workgroups fill.
    Mobile,
    /// The same with no optional features, and limits so small that little data needs several dispatches.
    Plain,
    /// Those of a software driver, some of whose shaders no GPU uses.
    Software,
    /// `Mobile` with cooperative matrices of this size, which the others lack.
    Matrices(u32),
}

impl Model {
    pub(super) fn open(self) -> Context {
        let request = Context::new(Device::Gpu).poison(true).tunings("");
        let request = match self {
            Model::Discrete => request.device_class(DeviceClass::Nvidia),
            Model::Integrated => request.device_class(DeviceClass::Apple).limits(Limits::WebGpu),
            Model::Mobile | Model::Matrices(_) => request.device_class(DeviceClass::Mobile),
            Model::Plain => request.device_class(DeviceClass::Mobile).limits(Limits::Tiny).optional_features(false),
            Model::Software => request.device_class(DeviceClass::Software),
        };
        let units = if let Model::Matrices(size) = self { vec![size] } else { Vec::new() };
        stand_in::with_matrix_units(units, || request.wait()).expect("the tests need a GPU adapter")
    }

    /// The library plans no 64-bit arithmetic on an adapter without it, such as Apple's. Mesa has it.
    pub(super) fn has_f64(self) -> bool {
        self.open().gpu().is_ok_and(|gpu| gpu.caps.f64)
    }
}
