"""Random small models of each operator. Each public function adds its layers to a Case."""
