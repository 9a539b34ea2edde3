//! Element-wise functions that a user writes in WGSL.

use std::fmt;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};

use super::expression::combine_with;
use super::missing::both;
use crate::array::{Function, FunctionShader, MAX_OPERANDS, OnBlocks};
use crate::cpu::simd;
use crate::gpu::{Type, UserText, from_word, to_word};
use crate::task::guarded;
use crate::{Context, DType, DynArray, Element, Error, Operand, Result};

/// The node has one more, for a mask.
const MAX_PARAMETERS: usize = MAX_OPERANDS - 1;

/// An element-wise function in WGSL, from [`Context::wgsl_function`]. It fuses as the built-in ones do.
///
/// Clones are cheap, and it works on the arrays of any context.
///
/// ```
/// use treefold::{Context, Device, Wait};
///
/// let ctx = Context::new(Device::Auto).wait()?;
/// let text = "fn leaky(x: f32, slope: f32) -> f32 { return max(x, slope * x); }";
/// let leaky = ctx.wgsl_function(text, "leaky").wait()?.with_cpu(|x: f32, slope: f32| x.max(slope * x))?;
/// let y = leaky.apply((ctx.array(&[-2.0f32, 3.0])?, 0.25))?;
/// assert_eq!(y.typed::<f32>()?.to_vec().wait()?, [-0.5, 3.0]);
/// # Ok::<(), treefold::Error>(())
/// ```
#[derive(Clone)]
pub struct WgslFunction {
    function: Arc<Function>,
    parameters: Arc<[DType]>,
    result: DType,
}

impl Context {
    /// The function `name` of a WGSL text. It takes one to six of `f32`, `i32`, `u32` and `bool`, and returns one.
    ///
    /// The text may also declare other functions, constants, structs and aliases, with any names.
    ///
    /// # Errors
    /// [`Error::Wgsl`], with the line and column, for a mistake in the text, for another signature, and for a binding,
    /// a variable, an override, a directive or an entry point.
    pub fn wgsl_function(&self, text: &str, name: &str) -> impl Future<Output = Result<WgslFunction>> + Send + use<> {
        let (context, text, name) = (self.clone(), text.to_owned(), name.to_owned());
        async move { WgslFunction::new(&UserText::read(&text, context.gpu().ok()).await?, name) }
    }
}

impl WgslFunction {
    fn new(text: &UserText<'_>, name: String) -> Result<WgslFunction> {
        let signature = text.signature(&name)?;
        let parameters: Option<Arc<[_]>> = signature.parameters.iter().map(Type::as_scalar).collect();
        let (count, called) = (signature.parameters.len(), text.in_kernel(&name));
        let (1..=MAX_PARAMETERS, Some(parameters), Some(result)) = (count, parameters, signature.result.as_scalar())
        else {
            let scalars = "`f32`, `i32`, `u32` and `bool`";
            return Err(signature.refusal(format_args!("take 1 to {MAX_PARAMETERS} of {scalars}, and return one")));
        };

        let on_quads = format!("quads_{called}");
        let quads = String::from_iter((0..count).map(|at| format!(", a{at}: vec4<u32>")));
        let mut glue = format!("fn {on_quads}(live: vec4<bool>{quads}) -> vec4<u32> {{\n    var quad = vec4(0u);\n");
        for lane in ["x", "y", "z", "w"] {
            let arguments = parameters.iter().zip(0..).map(|(&dtype, at)| from_word(dtype, format!("a{at}.{lane}")));
            let word = to_word(result, format!("{called}({})", Vec::from_iter(arguments).join(", ")));
            glue += &format!("    if live.{lane} {{ quad.{lane} = {word}; }}\n");
        }
        let shader = FunctionShader { code: text.code(glue + "    return quad;\n}\n"), on_quads, parameters: count };
        let (cost, shader) = (signature.cost().try_into().unwrap_or(u32::MAX), Arc::new(shader));
        Ok(WgslFunction { function: Arc::new(Function { name, cost, shader, on_cpu: None }), parameters, result })
    }

    /// The same function with a closure for the CPU, which has the same types and computes the same.
    ///
    /// Without one, [`Device::Auto`](crate::Device::Auto) runs every call that has the function on the GPU, and where
    /// there is none the call fails. If the closure panics, its call fails with [`Error::Argument`].
    pub fn with_cpu<Parameters>(&self, closure: impl CpuClosure<Parameters>) -> Result<WgslFunction> {
        let (name, (parameters, result)) = (&self.function.name, closure.types());
        if (&parameters[..], result) != (&self.parameters[..], self.result) {
            let (found, wanted) = (spelled(&parameters, result), spelled(&self.parameters, self.result));
            return Err(Error::Type(format!("`{name}` is {wanted}, and its closure is {found}")));
        }
        let for_panics = name.clone();
        let on_blocks = move |blocks: &[&[u8]], out: &mut [u8]| guarded(&for_panics, || closure.run(blocks, out));
        let function = Function { on_cpu: Some(Arc::new(on_blocks) as Arc<OnBlocks>), ..(*self.function).clone() };
        Ok(WgslFunction { function: Arc::new(function), ..self.clone() })
    }

    /// The expression that applies it to one array, or to a tuple or `Vec` of arrays and scalars, which broadcast.
    ///
    /// An array is converted to its parameter's type if that holds all values of its own, as `f32` does those of `u8`.
    /// The result has a value where all operands have, and the function is not called elsewhere.
    ///
    /// # Errors
    /// Another number of operands, shapes that do not broadcast, only scalars, or an operand that its type cannot hold.
    pub fn apply(&self, operands: impl Operands) -> Result<DynArray> {
        self.apply_to(&operands.into_vec())
    }

    fn apply_to(&self, operands: &[Operand]) -> Result<DynArray> {
        let (name, wanted) = (&self.function.name, self.parameters.len());
        if operands.len() != wanted {
            return Err(Error::Argument(format!("`{name}` takes {wanted} operands, not {}", operands.len())));
        }
        let (mut values, mut mask) = (Vec::new(), None);
        for (operand, &dtype) in operands.iter().zip(&*self.parameters) {
            if let Some(given) = operand.array().map(DynArray::dtype).filter(|given| given.promote(dtype) != dtype) {
                let place = values.len() + 1;
                return Err(Error::Type(format!("operand {place} of `{name}` is {dtype}, not {given}; cast it first")));
            }
            let (value, own_mask) = operand.unpacked()?;
            values.push((value, dtype));
            mask = both(mask, own_mask)?;
        }
        values.extend(mask.iter().map(|mask| (mask.into(), DType::Bool)));
        let values = Vec::from_iter(values.iter().map(|(value, dtype)| (value, *dtype)));
        combine_with(&|program| program.calling(&self.function), self.result, &values)?.with_joint_mask(mask)
    }
}

fn spelled(parameters: &[DType], result: DType) -> String {
    format!("({}) -> {result}", Vec::from_iter(parameters.iter().map(|dtype| dtype.name())).join(", "))
}

impl fmt::Debug for WgslFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WgslFunction {}{}", self.function.name, spelled(&self.parameters, self.result))
    }
}

/// The types that WGSL and Rust share: `f32`, `i32`, `u32` and `bool`.
pub trait WgslScalar: Element + sealed::Scalar {}

/// What [`WgslFunction::apply`] takes: one [`Operand`], a tuple of two to six, or a `Vec` of them.
pub trait Operands: sealed::Operands {}

/// What [`WgslFunction::with_cpu`] takes: a closure of one to six [`WgslScalar`]s that returns one.
pub trait CpuClosure<Parameters>: sealed::Closure<Parameters> {}

impl<T: sealed::Operands> Operands for T {}
impl<Parameters, F: sealed::Closure<Parameters>> CpuClosure<Parameters> for F {}

mod sealed {
    use crate::{DType, Operand};

    pub trait Scalar {
        /// As a block holds it.
        type Bits: bytemuck::Pod;

        fn unpack(bits: Self::Bits) -> Self;
        fn pack(self) -> Self::Bits;
        /// From the bits of an `f64`, or a 64-bit integer.
        fn from_word(word: u64) -> Self;
    }

    pub trait Operands {
        fn into_vec(self) -> Vec<Operand>;
    }

    pub trait Closure<Parameters>: Send + Sync + 'static {
        fn types(&self) -> (Vec<DType>, DType);
        /// As [`OnBlocks`](crate::array::OnBlocks).
        fn run(&self, blocks: &[&[u8]], out: &mut [u8]);
    }
}

macro_rules! scalars {
    ($($type:ty: $bits:ty, $unpack:expr, $from_word:expr;)*) => {$(
        impl WgslScalar for $type {}

        impl sealed::Scalar for $type {
            type Bits = $bits;

            #[inline(always)]
            fn unpack(bits: $bits) -> $type {
                $unpack(bits)
            }

            #[inline(always)]
            fn pack(self) -> $bits {
                self.into()
            }

            #[inline(always)]
            fn from_word(word: u64) -> $type {
                $from_word(word)
            }
        }
    )*};
}

scalars! {
    f32: f32, f32::from, |word| f64::from_bits(word) as f32;
    i32: i32, i32::from, |word| word as i32;
    u32: u32, u32::from, |word| word as u32;
    bool: u8, |byte| byte != 0, |word| word != 0;
}

impl<A: Into<Operand>> sealed::Operands for A {
    fn into_vec(self) -> Vec<Operand> {
        vec![self.into()]
    }
}

impl sealed::Operands for Vec<Operand> {
    fn into_vec(self) -> Vec<Operand> {
        self
    }
}

macro_rules! arities {
    ($(($($A:ident $a:ident),+))*) => {$(
        impl<$($A: Into<Operand>),+> sealed::Operands for ($($A,)+) {
            fn into_vec(self) -> Vec<Operand> {
                let ($($a,)+) = self;
                vec![$($a.into()),+]
            }
        }

        impl<$($A: WgslScalar,)+ R: WgslScalar, Function> sealed::Closure<($($A,)+)> for Function
        where
            Function: Fn($($A),+) -> R + Send + Sync + 'static,
        {
            fn types(&self) -> (Vec<DType>, DType) {
                (vec![$($A::DTYPE),+], R::DTYPE)
            }

            fn run(&self, blocks: &[&[u8]], out: &mut [u8]) {
                let ([$($a,)+ mask @ ..], out) = (blocks, cast_slice_mut::<u8, R::Bits>(out)) else { return };
                simd(#[inline(always)] || {
                    $(let $a = &cast_slice::<u8, $A::Bits>($a)[..out.len()];)+
                    if let [mask] = mask {
                        out.fill(bytemuck::Zeroable::zeroed());
                        for at in (0..out.len()).filter(|&at| mask[at] != 0) {
                            out[at] = self($($A::unpack($a[at])),+).pack();
                        }
                    } else {
                        for at in 0..out.len() {
                            out[at] = self($($A::unpack($a[at])),+).pack();
                        }
                    }
                });
            }
        }
    )*};
}

arities! {
    (A a) (A a, B b) (A a, B b, C c) (A a, B b, C c, D d) (A a, B b, C c, D d, E e) (A a, B b, C c, D d, E e, F f)
}
