"""The readers and writers of files, on the local disk and on S3."""
