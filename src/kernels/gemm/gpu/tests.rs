//! Every tile of the table on the adapter at hand, whichever class of device it is meant for.

use super::known_answer::check;
use super::plan::Method;
use crate::kernels::gemm::tuning::{SMALLEST, Tile, Tuning, candidates};
use crate::{Context, DType, Device, DeviceClass, Wait};

fn context() -> Context {
    Context::new(Device::Gpu).poison(true).wait().expect("the tests need a GPU adapter")
}

#[test]
fn every_tile_gives_the_known_answer() {
    use DeviceClass::*;
    let mut tiles = vec![SMALLEST];
    for class in [Nvidia, Amd, Intel, Apple, Mobile, Other, Software] {
        let Tuning { large, medium, thin, deep, dots, columns, .. } = Tuning::of_class(class);
        for tile in
            [thin, deep, dots, columns].map(Tile::Register).into_iter().chain([large, medium]).chain(candidates(class))
        {
            if !tiles.contains(&tile) {
                tiles.push(tile);
            }
        }
    }
    let context = context();
    for (variant, tile) in tiles.into_iter().enumerate() {
        assert_eq!(
            check(context.gpu().unwrap(), tile.into(), DType::F32, variant).wait(),
            Ok(()),
            "{tile:?}, {variant}"
        );
    }
}

#[cfg(feature = "cooperative-matrix")]
mod cooperative {
    use super::super::cooperative::Form;
    use super::super::operands::Access;
    use super::super::shader::Multiply;
    use super::*;
    use crate::gpu::{Kernel, MatrixUnit};
    use crate::kernels::gemm::product::Types;

    /// No software driver runs fragments of 16, so this is all that can be asked of them there.
    #[test]
    fn every_form_is_valid_and_those_on_offer_are_right_at_any_subgroup_size() {
        for (size, factors) in [(8, DType::F16), (8, DType::F32), (16, DType::F16), (16, DType::F32)] {
            for form in Form::of(&MatrixUnit { size, factors, subgroup_size: 32, trusted: Default::default() }) {
                let kernel = Multiply {
                    method: Method::Cooperative(form),
                    types: Types { factors, output: factors },
                    native_f16: factors == DType::F16,
                    factors: [Access::PackedByDepth, Access::Strided],
                    output: Access::PackedAcross,
                };
                assert_eq!(kernel.shader().validate(), Ok(()), "{size} x {size} of {factors}");
            }
        }

        let context = context();
        let gpu = context.gpu().unwrap();
        for unit in &gpu.matrix_units {
            // Surplus subgroups, and then too few. Mesa takes half a minute to compile the large tile.
            for (variant, subgroup_size) in [(7, 2 * unit.subgroup_size), (2, unit.subgroup_size / 2)] {
                let [_, form] = Form::of(&MatrixUnit { subgroup_size, trusted: Default::default(), ..*unit });
                assert_eq!(check(gpu, Method::Cooperative(form), unit.factors, variant).wait(), Ok(()), "{form:?}");
            }
        }
    }
}
