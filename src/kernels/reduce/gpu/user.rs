//! Dispatching any kernel of the engine for a user's operator.

use std::sync::Arc;

use super::Passes;
use crate::Result;
use crate::gpu::{Kernel, Launch, Shader, UserCode};

/// A kernel whose variant lacks its functions, and the code that has them.
#[derive(Clone, PartialEq, Eq, Hash)]
struct WithCode<K>(K, Arc<UserCode>);

impl<K: Kernel> Kernel for WithCode<K> {
    const NAME: &'static str = "reduce_user";

    fn shader(&self) -> Shader {
        let mut shader = self.0.shader();
        shader.include_users(&self.1);
        shader
    }
}

impl Passes<'_> {
    /// Dispatches a kernel that declares the variant.
    pub(crate) fn issue(&self, kernel: impl Kernel, launch: Launch) -> Result<()> {
        match self.code {
            Some(code) => self.gpu.dispatch(&WithCode(kernel, code.clone()), launch),
            None => self.gpu.dispatch(&kernel, launch),
        }
    }
}
