//! Lets a test run the dispatches of its thread in place of the driver.

mod texture;

use std::cell::RefCell;

use super::{Binding, Gpu, Kernel, Launch, Shader};
use crate::{Error, Result, Wait};

/// A dispatch, with copies of all that it binds.
#[derive(Clone)]
pub(crate) struct Dispatch {
    pub(crate) kernel: &'static str,
    shader: Shader,
    pub(crate) workgroups: [u32; 3],
    /// In the order of their numbers.
    pub(crate) bindings: Vec<Vec<u8>>,
}

impl Dispatch {
    /// The files and the generated lines, as they were joined.
    pub(crate) fn source(&self) -> &str {
        &self.shader.body
    }

    pub(crate) fn with_source(&self, source: String) -> Dispatch {
        let mut changed = self.clone();
        changed.shader.body = source;
        changed
    }

    /// What the driver would compile.
    pub(crate) fn text(&self) -> String {
        self.shader.text(false)
    }
}

type StandIn = Box<dyn FnMut(&mut Dispatch) -> Result<(), String>>;

thread_local! {
    static STAND_IN: RefCell<Option<StandIn>> = const { RefCell::new(None) };
    static UNIT_SIZES: RefCell<Option<Vec<u32>>> = const { RefCell::new(None) };
}

/// While `job` runs, its dispatches go to `stand_in`, and what that leaves in their bindings goes to the buffers.
pub(crate) fn with<T>(
    stand_in: impl FnMut(&mut Dispatch) -> Result<(), String> + 'static,
    job: impl FnOnce() -> T,
) -> T {
    STAND_IN.set(Some(Box::new(stand_in)));
    let outcome = job();
    STAND_IN.set(None);
    outcome
}

/// The devices that `open` opens claim matrix units of these sizes in place of their own. Only a stand-in can run them.
pub(crate) fn with_matrix_units<T>(sizes: Vec<u32>, open: impl FnOnce() -> T) -> T {
    UNIT_SIZES.set(Some(sizes));
    let opened = open();
    UNIT_SIZES.set(None);
    opened
}

#[cfg(feature = "cooperative-matrix")]
pub(super) fn matrix_units() -> Option<Vec<super::MatrixUnit>> {
    let units = |size| {
        let trusted = || [true.into(), true.into()];
        [crate::DType::F16, crate::DType::F32].map(|factors| super::MatrixUnit {
            size,
            factors,
            subgroup_size: 32,
            trusted: trusted(),
        })
    };
    UNIT_SIZES.with_borrow(|sizes| Some(sizes.clone()?.into_iter().flat_map(units).collect()))
}

impl Gpu {
    /// The outcome of the dispatch, if this thread has a stand-in.
    pub(super) fn stand_in<K: Kernel>(&self, kernel: &K, launch: &Launch) -> Option<Result<()>> {
        STAND_IN.with_borrow_mut(|stand_in| Some(self.hand_over(stand_in.as_mut()?, K::NAME, kernel.shader(), launch)))
    }

    fn hand_over(&self, stand_in: &mut StandIn, kernel: &'static str, shader: Shader, launch: &Launch) -> Result<()> {
        let contents = |binding: &Binding| match binding {
            Binding::Uniform(bytes) => Ok(bytes.clone()),
            Binding::Storage { buffer, bytes, .. } => {
                let mut copy = vec![0; (bytes.end - bytes.start) as usize];
                self.read_into(&|| Ok(buffer), bytes.start, &mut copy).wait().map(|()| copy)
            }
            Binding::Texture(view) => self.texture_contents(view.texture()),
        };
        let bindings = launch.bindings.iter().map(contents).collect::<Result<_>>()?;
        let mut dispatch = Dispatch { kernel, shader, workgroups: launch.workgroups, bindings };
        stand_in(&mut dispatch).map_err(Error::Driver)?;
        for (binding, contents) in launch.bindings.iter().zip(&dispatch.bindings) {
            match binding {
                Binding::Storage { buffer, bytes, writes: true } => self.write(buffer, bytes.start, contents)?,
                Binding::Texture(view) => self.restore_texture(view.texture(), contents),
                _ => {}
            }
        }
        Ok(())
    }
}
