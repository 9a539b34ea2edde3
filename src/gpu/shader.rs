//! Shader assembly: fragments of WGSL joined under a prelude of constants and aliases.

use std::fmt::Write;

use super::UserCode;

/// The text of a file of `shaders/`, named without its extension. For WebAssembly, `build.rs` has compacted it.
macro_rules! include_wgsl {
    ($name:expr) => {
        cfg_select! {
            target_arch = "wasm32" => include_str!(concat!(env!("OUT_DIR"), "/shaders/", $name, ".wgsl")),
            _ => include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl")),
        }
    };
}
pub(crate) use include_wgsl;

/// An optional feature that a shader uses. `Capabilities` says whether the device has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extension {
    #[cfg_attr(not(any(feature = "reduce", feature = "cooperative-matrix")), expect(dead_code))]
    Subgroups,
    #[cfg_attr(not(feature = "gemm"), expect(dead_code))]
    F16,
    F64,
    #[cfg(feature = "cooperative-matrix")]
    CooperativeMatrix,
}

/// The text of one compute shader, whose entry point is `main`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Shader {
    extensions: Vec<Extension>,
    /// The shared pieces already in `body`, each with what stands for its dollar signs.
    included: Vec<(&'static str, &'static str)>,
    pub(super) body: String,
    /// The bindings in `body` that are no buffers.
    textures: Vec<(u32, wgpu::BindingType)>,
    /// What users have written. It stays out of `body`, where a word of theirs could be taken for an alias.
    users: Vec<String>,
}

impl Shader {
    pub(crate) fn enable(&mut self, extension: Extension) -> &mut Shader {
        if !self.extensions.contains(&extension) {
            self.extensions.push(extension);
        }
        self
    }

    /// Declares a `u32` constant.
    pub(crate) fn constant(&mut self, name: &str, value: u32) -> &mut Shader {
        self.line(format_args!("const {name} = {value}u;"))
    }

    /// Declares a `bool` constant.
    pub(crate) fn flag(&mut self, name: &str, value: bool) -> &mut Shader {
        self.line(format_args!("const {name} = {value};"))
    }

    #[cfg(feature = "gemm")]
    pub(crate) fn alias(&mut self, name: &str, wgsl_type: &str) -> &mut Shader {
        self.line(format_args!("alias {name} = {wgsl_type};"))
    }

    /// Declares a texture, given its name and type as WGSL has them.
    pub(super) fn texture(&mut self, binding: usize, kind: wgpu::BindingType, variable: std::fmt::Arguments<'_>) {
        self.textures.push((binding as u32, kind));
        self.line(format_args!("@group(0) @binding({binding}) var {variable};"));
    }

    /// Appends a file of `shaders/`, unless it is there already. Declarations may come in any order in WGSL.
    pub(crate) fn include(&mut self, fragment: &'static str) -> &mut Shader {
        self.include_for(fragment, "")
    }

    /// Appends a file with `name` in place of each dollar sign, unless it is there already for that name.
    pub(crate) fn include_for(&mut self, fragment: &'static str, name: &'static str) -> &mut Shader {
        if !self.included.contains(&(fragment, name)) {
            self.included.push((fragment, name));
            self.body.push_str(&fragment.replace('$', name));
        }
        self
    }

    /// Appends a user's code, unless it is there already. The shader then compiles with every check.
    pub(crate) fn include_users(&mut self, code: &UserCode) {
        for piece in &code.pieces {
            if !self.users.contains(piece) {
                self.users.push(piece.clone());
            }
        }
    }

    /// Whether all of the text is the crate's own.
    pub(super) fn is_trusted(&self) -> bool {
        self.users.is_empty()
    }

    /// Appends generated text and a line break.
    pub(crate) fn line(&mut self, text: impl std::fmt::Display) -> &mut Shader {
        // Writing to a String cannot fail.
        let _ = writeln!(self.body, "{text}");
        self
    }

    /// The whole text, in the dialect of a browser or of naga.
    pub(super) fn text(&self, browser: bool) -> String {
        let directive = |extension: &Extension| match extension {
            // Our subgroup loops depend on the subgroup's width, which a browser cannot prove to be uniform.
            Extension::Subgroups if browser => "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n",
            Extension::Subgroups => "",
            Extension::F16 => "enable f16;\n",
            #[cfg(feature = "cooperative-matrix")]
            Extension::CooperativeMatrix => "enable wgpu_cooperative_matrix;\n",
            Extension::F64 => "enable wgpu_f64;\n",
        };
        let text: String = self.extensions.iter().map(directive).chain([self.body.as_str()]).collect();
        self.users.iter().fold(super::aliases::expand(&text), |text, piece| text + piece)
    }

    /// The bindings that the text declares, by ascending number. Unlike wgpu's own layouts, it keeps unused ones.
    pub(super) fn bindings(&self) -> Vec<(u32, wgpu::BindingType)> {
        let mut bindings = Vec::new();
        for declaration in self.body.split("@binding(").skip(1) {
            let Some((number, rest)) = declaration.split_once(')') else { continue };
            let (Ok(number), Some((space, _))) = (number.parse(), rest.split_once('>')) else { continue };
            let ty = match space.contains("uniform") {
                true => wgpu::BufferBindingType::Uniform,
                false => wgpu::BufferBindingType::Storage { read_only: !space.contains("read_write") },
            };
            let buffer = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            let kind = self.textures.iter().find(|texture| texture.0 == number).map_or(buffer, |texture| texture.1);
            bindings.insert(bindings.partition_point(|&(other, _)| other < number), (number, kind));
        }
        bindings
    }
}

#[cfg(all(test, feature = "cooperative-matrix"))]
impl Shader {
    /// What naga says of the text, for a shader that no device at hand can run.
    pub(crate) fn validate(&self) -> Result<(), String> {
        use wgpu::naga::{front, valid};
        let text = self.text(false);
        let module = front::wgsl::parse_str(&text).map_err(|error| error.emit_to_string(&text))?;
        let mut validator = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all());
        validator.validate(&module).map(drop).map_err(|error| error.emit_to_string(&text))
    }
}
