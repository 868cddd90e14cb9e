from mudsem_torch.cli.main import main

main()
