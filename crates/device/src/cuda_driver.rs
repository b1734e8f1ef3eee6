//! Asks NVIDIA's driver for its version and its cards. None of these calls creates a context, and
//! unlike `nvidia-smi` they number the cards as libtorch does, after `CUDA_VISIBLE_DEVICES`.

#![allow(unsafe_code)]

use std::{
    env,
    ffi::{CStr, c_char, c_int, c_uint},
    fmt,
};

use libloading::{Library, Symbol};

const SUCCESS: c_int = 0;
const ERROR_STUB_LIBRARY: c_int = 34;
const ERROR_NO_DEVICE: c_int = 100;
const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;

/// A CUDA version or a compute capability: major, then minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub i32, pub i32);

impl Version {
    /// CUDA writes 12.6 as 12060.
    pub fn of_cuda(number: i32) -> Self {
        Self(number / 1000, number % 1000 / 10)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

pub(crate) struct Driver {
    /// The newest CUDA that it serves.
    pub version: Version,
    /// At least one.
    pub cards: Vec<Card>,
}

pub(crate) struct Card {
    pub name: String,
    pub capability: Version,
}

impl Card {
    /// Ampere and later.
    pub fn has_bf16(&self) -> bool {
        self.capability >= Version(8, 0)
    }
}

pub(crate) enum Unavailable {
    NoDriver,
    NoCard,
    Broken(String),
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, env::var("CUDA_VISIBLE_DEVICES")) {
            (Self::NoDriver, _) => f.write_str("no NVIDIA driver was found"),
            (Self::NoCard, Ok(visible)) => {
                write!(f, "CUDA_VISIBLE_DEVICES={visible:?} shows no GPU")
            }
            (Self::NoCard, Err(_)) => f.write_str("the NVIDIA driver finds no GPU"),
            (Self::Broken(error), _) => write!(f, "the NVIDIA driver does not work ({error})"),
        }
    }
}

impl From<libloading::Error> for Unavailable {
    fn from(error: libloading::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

type Function<T> = Symbol<'static, T>;

pub(crate) fn probe() -> Result<Driver, Unavailable> {
    // SAFETY: the driver is made to be loaded at run time, as CUDA's own runtime loads it.
    let library = unsafe { Library::new("libcuda.so.1") }.map_err(|_| Unavailable::NoDriver)?;
    // It starts threads, so it is never unloaded.
    let library: &'static Library = Box::leak(Box::new(library));

    // SAFETY: the signatures are those of `cuda.h`, every pointer is to a live local of the size
    // that the call writes, and the driver's error names are static C strings.
    unsafe {
        let init: Function<unsafe extern "C" fn(c_uint) -> c_int> = library.get("cuInit")?;
        let get_version: Function<unsafe extern "C" fn(*mut c_int) -> c_int> =
            library.get("cuDriverGetVersion")?;
        let get_count: Function<unsafe extern "C" fn(*mut c_int) -> c_int> =
            library.get("cuDeviceGetCount")?;
        let get_device: Function<unsafe extern "C" fn(*mut c_int, c_int) -> c_int> =
            library.get("cuDeviceGet")?;
        let get_name: Function<unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int> =
            library.get("cuDeviceGetName")?;
        let get_attribute: Function<unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int> =
            library.get("cuDeviceGetAttribute")?;
        let get_error_name: Function<unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int> =
            library.get("cuGetErrorName")?;
        let check = |status| match status {
            SUCCESS => Ok(()),
            ERROR_STUB_LIBRARY => Err(Unavailable::NoDriver),
            ERROR_NO_DEVICE => Err(Unavailable::NoCard),
            _ => {
                let mut name = std::ptr::null();
                Err(Unavailable::Broken(
                    match get_error_name(status, &mut name) {
                        SUCCESS => CStr::from_ptr(name).to_string_lossy().into(),
                        _ => format!("error {status}"),
                    },
                ))
            }
        };

        let (mut version, mut count) = (0, 0);
        check(init(0))?;
        check(get_version(&mut version))?;
        check(get_count(&mut count))?;
        if count == 0 {
            return Err(Unavailable::NoCard);
        }
        let card = |ordinal| {
            let (mut device, mut major, mut minor, mut name) = (0, 0, 0, [0; 256]);
            check(get_device(&mut device, ordinal))?;
            check(get_attribute(&mut major, COMPUTE_CAPABILITY_MAJOR, device))?;
            check(get_attribute(&mut minor, COMPUTE_CAPABILITY_MINOR, device))?;
            check(get_name(name.as_mut_ptr(), 255, device))?;
            Ok(Card {
                name: CStr::from_ptr(name.as_ptr()).to_string_lossy().into(),
                capability: Version(major, minor),
            })
        };
        Ok(Driver {
            version: Version::of_cuda(version),
            cards: (0..count).map(card).collect::<Result<_, Unavailable>>()?,
        })
    }
}
