#[derive(Debug, thiserror::Error)]
pub enum TallyError {
    #[error("cannot read: {0}")]
    Io(#[from] std::io::Error),
    #[error("line {0} is malformed")]
    Malformed(usize),
}

impl TallyError {
    pub fn exit_code(&self) -> u8 {
        match self {
            TallyError::Io(_) => 74,
            TallyError::Malformed(_) => 65,
        }
    }
}
