from mudsem_torch.cli.main import script

script()
