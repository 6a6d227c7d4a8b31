"""The compiler's form: banks of hinges over exact affine forms, laid into layers last."""
