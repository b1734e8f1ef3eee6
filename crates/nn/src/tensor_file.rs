//! Reads and writes safetensors files, one tensor in memory at a time.

use std::{
    borrow::Cow,
    collections::HashMap,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use safetensors::{Dtype, View, tensor::Metadata};
use tch::{Kind, Tensor};

pub struct TensorFile {
    path: PathBuf,
    file: File,
    header: Metadata,
    data_start: u64,
}

impl TensorFile {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            let mut file = File::open(path)?;
            let mut length = [0; 8];
            file.read_exact(&mut length)?;
            let length = u64::from_le_bytes(length);
            let header = serde_json::from_reader(std::io::BufReader::new((&file).take(length)))?;
            // Each tensor's size is believed from here on.
            let (header, size): (Metadata, u64) = (header, file.metadata()?.len());
            ensure!(
                length
                    .saturating_add(8)
                    .saturating_add(header.data_len() as u64)
                    <= size,
                "it is cut short"
            );
            Ok(Self {
                path: path.into(),
                file,
                header,
                data_start: 8 + length,
            })
        };
        open().with_context(|| format!("cannot read {} as safetensors", path.display()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.header.info(name).is_some()
    }

    /// A text stored beside the tensors.
    pub fn note(&self, key: &str) -> Option<&str> {
        self.header
            .metadata()
            .as_ref()?
            .get(key)
            .map(String::as_str)
    }

    pub fn read(&mut self, name: &str) -> Result<Tensor> {
        let path = self.path.display();
        let info = self
            .header
            .info(name)
            .with_context(|| format!("{path} lacks the tensor {name}"))?;
        let kind = match info.dtype {
            Dtype::F32 => Kind::Float,
            Dtype::F16 => Kind::Half,
            Dtype::BF16 => Kind::BFloat16,
            other => bail!("{name} in {path} is of type {other:?}; expected floating point"),
        };
        let (start, end) = info.data_offsets;
        let mut bytes = vec![0; end - start];
        self.file
            .seek(SeekFrom::Start(self.data_start + start as u64))?;
        self.file
            .read_exact(&mut bytes)
            .with_context(|| format!("{path} is cut short"))?;
        let shape: Vec<i64> = info.shape.iter().map(|&size| size as i64).collect();
        Ok(Tensor::f_from_data_size(&bytes, &shape, kind)?)
    }

    /// Writes tensors as fp32. There is one note, because several would come in random order.
    pub fn write(
        path: &Path,
        tensors: &[(String, Tensor)],
        (key, note): (&str, &str),
    ) -> Result<()> {
        let views = tensors.iter().map(|(name, tensor)| {
            let shape = tensor.size().iter().map(|&size| size as usize).collect();
            (name.as_str(), Stored { tensor, shape })
        });
        let write = || -> Result<()> {
            // The library renames a private temporary file into place, whatever the umask allows.
            let permissions = File::create(path)?.metadata()?.permissions();
            let notes = HashMap::from([(key.into(), note.into())]);
            safetensors::serialize_to_file(views, Some(notes), path)?;
            Ok(fs::set_permissions(path, permissions)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

struct Stored<'a> {
    tensor: &'a Tensor,
    shape: Vec<usize>,
}

impl View for Stored<'_> {
    fn dtype(&self) -> Dtype {
        Dtype::F32
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        let mut bytes = vec![0; self.data_len()];
        self.tensor
            .to_kind(Kind::Float)
            .copy_data_u8(&mut bytes, self.tensor.numel());
        bytes.into()
    }

    fn data_len(&self) -> usize {
        self.tensor.numel() * size_of::<f32>()
    }
}
