"""GDF's event codes, which the BCI Competitions and OpenViBE use. OpenViBE writes them as numbers or as names."""

CUES = {
    "left_hand": "769",
    "right_hand": "770",
    "feet": "771",
    "tongue": "772",
    "down": "774",
    "up": "780",
}
UNKNOWN_CUE = "783"

# Steps of the protocol, which are never a class.
PROTOCOL = {
    "OVTK_GDF_Start_Of_Trial": "768",
    "OVTK_GDF_Feedback_Continuous": "781",
    "OVTK_GDF_Feedback_Discrete": "782",
    "OVTK_GDF_Beep": "785",
    "OVTK_GDF_Cross_On_Screen": "786",
    "OVTK_GDF_End_Of_Trial": "800",
    "OVTK_GDF_End_Of_Session": "1010",
    "OVTK_GDF_Rejection": "1023",
    "OVTK_StimulationId_ExperimentStart": "32769",
    "OVTK_StimulationId_ExperimentStop": "32770",
    "OVTK_StimulationId_TrialStart": "32773",
    "OVTK_StimulationId_TrialStop": "32774",
    "OVTK_StimulationId_BaselineStart": "32775",
    "OVTK_StimulationId_BaselineStop": "32776",
    "OVTK_StimulationId_Train": "33281",
    "OVTK_StimulationId_Beep": "33282",
}
OPENVIBE = PROTOCOL | {
    "OVTK_GDF_Left": "769",
    "OVTK_GDF_Right": "770",
    "OVTK_GDF_Foot": "771",
    "OVTK_GDF_Tongue": "772",
    "OVTK_GDF_Down": "774",
    "OVTK_GDF_Up": "780",
    "OVTK_GDF_Cue_Unknown_Undefined": UNKNOWN_CUE,
    "OVTK_GDF_Correct": "897",
    "OVTK_GDF_Incorrect": "898",
    "OVTK_StimulationId_Target": "33285",
    "OVTK_StimulationId_NonTarget": "33286",
}
OPENVIBE |= {f"OVTK_StimulationId_Label_{number:02X}": str(0x8100 + number) for number in range(256)}
