//! The cooperative matrices that a device offers.

use std::sync::OnceLock;

use wgpu::{CooperativeScalarType, Features};

use crate::DType;

/// A product of square fragments, summed in `f32`, that a subgroup computes at once.
#[derive(Debug)]
pub(crate) struct MatrixUnit {
    /// The side of a fragment: 8 or 16.
    pub(crate) size: u32,
    pub(crate) factors: DType,
    /// The likely width of a subgroup.
    pub(crate) subgroup_size: u32,
    /// Whether its large and its small tile have given a known answer on this device. The kernel fills this in.
    pub(crate) trusted: [OnceLock<bool>; 2],
}

/// Adds cooperative matrices to the request for a device, if it takes optional features and they are of use.
#[allow(unsafe_code)]
pub(super) fn request<'a>(
    adapter: &wgpu::Adapter,
    mut descriptor: wgpu::DeviceDescriptor<'a>,
) -> (wgpu::DeviceDescriptor<'a>, Vec<MatrixUnit>) {
    let (features, info) = (descriptor.required_features, adapter.get_info());
    if !features.contains(Features::SUBGROUP) || !adapter.features().contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX)
    {
        return (descriptor, Vec::new());
    }
    let usable =
        |form: wgpu::CooperativeMatrixProperties| {
            let factors = match form.ab_type {
                CooperativeScalarType::F16 if features.contains(Features::SHADER_F16) => DType::F16,
                CooperativeScalarType::F32 => DType::F32,
                _ => return None,
            };
            let size = form.m_size;
            let square = matches!(size, 8 | 16) && form.n_size == size && form.k_size == size;
            let subgroup_size = info.subgroup_max_size.min(32).max(info.subgroup_min_size);
            (square && form.cr_type == CooperativeScalarType::F32 && !form.saturating_accumulation)
                .then(|| MatrixUnit { size, factors, subgroup_size, trusted: Default::default() })
        };
    let mut units: Vec<_> = adapter.cooperative_matrix_properties().into_iter().filter_map(usable).collect();
    units.sort_by_key(|unit| std::cmp::Reverse(unit.size));
    if !units.is_empty() {
        descriptor.required_features |= Features::EXPERIMENTAL_COOPERATIVE_MATRIX;
        // SAFETY: the token accepts that wgpu's experimental code may have bugs. The cargo feature is the caller's
        // consent; it unlocks this one extension, which only one shader uses, and only in forms that the adapter lists.
        descriptor.experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
    }
    (descriptor, units)
}

impl super::Gpu {
    pub(super) fn with_matrix_units(mut self, units: Vec<MatrixUnit>) -> Self {
        #[cfg(test)]
        let units = super::stand_in::matrix_units().unwrap_or(units);
        self.matrix_units = units;
        self
    }
}
