name: demo # generated; needs no files
