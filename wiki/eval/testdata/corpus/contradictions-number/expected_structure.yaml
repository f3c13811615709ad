contradictions: ["*harbour-trust", "*port-jobs"]
