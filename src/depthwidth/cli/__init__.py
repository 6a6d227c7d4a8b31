"""Arguments in, a public function called, the result printed."""
