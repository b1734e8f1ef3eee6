//! Products of blocks on Intel's Advanced Matrix Extensions.

use std::{
    arch::{asm, x86_64::*},
    marker::PhantomData,
    sync::LazyLock,
};

use super::{matrix::Block, row::Sums};

fn are_usable() -> bool {
    const BF16_AND_TILE: u32 = 1 << 22 | 1 << 24;
    const REQUEST_PERMISSION: libc::c_long = 0x1023;
    const TILE_DATA: libc::c_long = 18;
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        __cpuid_count(7, 0).edx & BF16_AND_TILE == BF16_AND_TILE
            // SAFETY: the call takes no pointer. It has Linux save the tiles with a thread's state.
            && unsafe { libc::syscall(libc::SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) } == 0
    });
    *ANSWER
}

/// This thread's eight tiles, each 16 rows of 64 bytes: four of sums, and two for each factor.
pub struct Tiles(PhantomData<*const ()>);

impl Tiles {
    /// `None` if the processor has no matrix units.
    pub fn new() -> Option<Self> {
        if !are_usable() {
            return None;
        }
        let mut configuration = [0u8; 64];
        configuration[0] = 1;
        for tile in 0..8 {
            (configuration[16 + 2 * tile], configuration[48 + tile]) = (64, 16);
        }
        // SAFETY: the units are usable, and these are the 64 bytes of a valid configuration.
        unsafe { asm!("ldtilecfg [{}]", in(reg) configuration.as_ptr(), options(nostack)) };
        Some(Self(PhantomData))
    }

    /// As [`super::multiplier::Multiplier::multiply`].
    #[inline(always)]
    pub fn multiply(
        &mut self,
        left: &[Block],
        right: &[Block],
        sums: &mut Sums,
        adds: bool,
        mut meanwhile: impl FnMut(),
    ) {
        // SAFETY: `self` shows that the tiles are configured, and compiled code never touches them. A
        // block is two tiles of 1,024 bytes, and the sums are four, with 128 bytes from row to row.
        unsafe {
            if adds {
                asm!(
                    "tileloadd tmm0, [{0} + {1}]", "tileloadd tmm1, [{0} + {1} + 64]",
                    "tileloadd tmm2, [{0} + {1} + 2048]", "tileloadd tmm3, [{0} + {1} + 2112]",
                    in(reg) sums.as_ptr(), in(reg) 128usize, options(nostack, readonly),
                );
            } else {
                asm!(
                    "tilezero tmm0",
                    "tilezero tmm1",
                    "tilezero tmm2",
                    "tilezero tmm3",
                    options(nostack, nomem),
                );
            }
            for (left, right) in left.iter().zip(right) {
                asm!(
                    "tileloadd tmm4, [{0} + {2}]",
                    "tileloaddt1 tmm6, [{1} + {2}]",
                    "tdpbf16ps tmm0, tmm4, tmm6",
                    "tileloaddt1 tmm7, [{1} + {2} + 1024]",
                    "tdpbf16ps tmm1, tmm4, tmm7",
                    "tileloadd tmm5, [{0} + {2} + 1024]",
                    "tdpbf16ps tmm2, tmm5, tmm6",
                    "tdpbf16ps tmm3, tmm5, tmm7",
                    in(reg) left, in(reg) right, in(reg) 64usize, options(nostack, readonly),
                );
                meanwhile();
            }
            asm!(
                "tilestored [{0} + {1}], tmm0", "tilestored [{0} + {1} + 64], tmm1",
                "tilestored [{0} + {1} + 2048], tmm2", "tilestored [{0} + {1} + 2112], tmm3",
                in(reg) sums.as_mut_ptr(), in(reg) 128usize, options(nostack),
            );
        }
    }
}

impl Drop for Tiles {
    fn drop(&mut self) {
        // SAFETY: the units are usable, and nothing reads the tiles any more.
        unsafe { asm!("tilerelease", options(nostack, nomem)) };
    }
}
