//! The parts of libtorch that tch does not reach: its global switches, and its run-time compiler.

#![allow(unsafe_code)]

use std::{
    ffi::{CStr, OsStr, c_int, c_void},
    mem::{self, MaybeUninit},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, Symbol};

// Members of `at::Context`, from `ATen/Context.h`. A mangled name spells out the signature, so a
// libtorch in which one differs does not link.
unsafe extern "C" {
    #[link_name = "_ZN2at13globalContextEv"]
    fn global_context() -> *mut c_void;
    #[link_name = "_ZN2at7Context14setSDPUseCuDNNEb"]
    fn set_sdp_use_cudnn(context: *mut c_void, enabled: bool);
    #[link_name = "_ZN2at7Context17setAllowTF32CuDNNEb"]
    fn set_allow_tf32_cudnn(context: *mut c_void, allowed: bool);
    #[link_name = "_ZN2at7Context26setDeterministicAlgorithmsEbb"]
    fn set_deterministic_algorithms(context: *mut c_void, enabled: bool, warn_only: bool);
    #[link_name = "_ZN2at7Context39setDeterministicFillUninitializedMemoryEb"]
    fn set_fill_uninitialized_memory(context: *mut c_void, enabled: bool);
}

/// Sets the switches under which CUDA repeats its results exactly, and is fast on varying shapes.
pub(crate) fn configure_cuda() {
    // SAFETY: the context is a static object, and each setter only stores its arguments in it.
    unsafe {
        let context = global_context();
        // cuDNN's attention builds a plan for each batch shape, and an epoch has a hundred.
        set_sdp_use_cudnn(context, false);
        // Otherwise an fp32 LSTM keeps ten bits of each factor.
        set_allow_tf32_cudnn(context, false);
        // With `warn_only`, attention's backward pass would stay nondeterministic.
        set_deterministic_algorithms(context, true, false);
        // That mode would also fill every new tensor, at one launch each.
        set_fill_uninitialized_memory(context, false);
    }
}

/// Loads NVRTC's builtins, without which cuDNN and some of libtorch's operators cannot compile
/// their kernels. NVRTC opens them by name alone, which finds a wheel's copy only if that is
/// loaded already; in Python, `import torch` sees to it.
pub(crate) fn load_nvrtc_builtins() -> Result<()> {
    // This small library links to the NVRTC that libtorch will use.
    let bridge =
        load(&file_of(global_context as *const c_void)?.with_file_name("libcaffe2_nvrtc.so"))?;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: this is the signature in `nvrtc.h`, and both pointers are to live integers.
    let nvrtc = unsafe {
        let version: Symbol<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int> =
            bridge.get("nvrtcVersion")?;
        version(&mut major, &mut minor);
        file_of(version.into_raw())?
    };
    let builtins = load(&nvrtc.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}")))?;
    mem::forget((bridge, builtins));
    Ok(())
}

fn load(path: &Path) -> Result<Library> {
    // SAFETY: these are libraries that libtorch itself loads when it needs them.
    unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) }
        .with_context(|| format!("cannot load {}", path.display()))
}

/// The shared library that holds a function.
fn file_of(function: *const c_void) -> Result<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` takes any address. On success it has filled `info`, whose file name is a C
    // string that lives as long as the library.
    unsafe {
        ensure!(
            libc::dladdr(function, info.as_mut_ptr()) != 0,
            "a function belongs to no library"
        );
        Ok(OsStr::from_bytes(CStr::from_ptr(info.assume_init().dli_fname).to_bytes()).into())
    }
}
